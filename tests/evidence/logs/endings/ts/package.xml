<?xml version="1.0"?>
<package version="1.0">
    <description>Each way in which a test can end</description>
    <author mailto="tests@example.com"/>
    <session>
        <prologue><script name="net/prologue"/></prologue>
        <run><package name="net"/></run>
    </session>
</package>
