<?xml version="1.0"?>
<package version="1.0">
    <description>Examples</description>
    <author mailto="tests@example.com"/>
    <session>
        <run><package name="usecases"/></run>
    </session>
</package>
