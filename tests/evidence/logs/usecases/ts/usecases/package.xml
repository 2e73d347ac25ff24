<?xml version="1.0"?>
<package version="1.0">
    <description>Use cases</description>
    <author mailto="tests@example.com"/>
    <session>

        <run>
            <script name="set_mtu"/>
            <arg name="mtu"><value>1500</value></arg>
        </run>

        <run>
            <script name="link_state"/>
            <arg name="agent"><value>Agt_A</value></arg>
            <arg name="interface"><value>eth0</value></arg>
            <arg name="rounds">
                <value>1</value>
                <value>20</value>
            </arg>
        </run>

        <run>
            <script name="promiscuous"/>
            <arg name="agent"><value>Agt_A</value></arg>
            <arg name="interface"><value>eth0</value></arg>
            <arg name="enable">
                <value>TRUE</value>
                <value>FALSE</value>
            </arg>
        </run>

        <run>
            <script name="vlan_filter"/>
            <arg name="vlan_id">
                <value>1</value>
                <value>4094</value>
            </arg>
        </run>
    </session>
</package>
