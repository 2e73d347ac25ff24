<?xml version="1.0"?>
<package version="1.0">
    <description>Ways to end</description>
    <author mailto="tests@example.com"/>
    <session>
        <run>
            <script name="ping"/>
            <arg name="size"><value>64</value><value>1500</value></arg>
        </run>
        <run name="jumbo">
            <script name="ping"/>
            <arg name="size"><value>9000</value></arg>
        </run>
        <run>
            <script name="ends"/>
            <arg name="how"><value>abort</value><value>kill</value><value>fail</value><value>skip</value><value>cleanup</value><value>well</value></arg>
        </run>
        <run>
            <script name="extra"/>
        </run>
    </session>
</package>
