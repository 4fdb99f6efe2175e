<!-- Gives edgeids's alerts a level by their severity. See docs/integrations.md. -->
<group name="ids,edgeids,">

  <!-- 86601 is Wazuh's rule for any EVE alert, at level 3. Only edgeids sets an alert_id. -->
  <rule id="108470" level="6">
    <if_sid>86601</if_sid>
    <field name="alert.context.alert_id" type="pcre2">.</field>
    <description>edgeids: $(alert.signature): $(alert.context.explanation)</description>
  </rule>

  <rule id="108471" level="13">
    <if_sid>108470</if_sid>
    <field name="alert.severity" type="pcre2">^1$</field>
    <description>edgeids: $(alert.signature): $(alert.context.explanation)</description>
  </rule>

  <rule id="108472" level="10">
    <if_sid>108470</if_sid>
    <field name="alert.severity" type="pcre2">^2$</field>
    <description>edgeids: $(alert.signature): $(alert.context.explanation)</description>
  </rule>

  <!-- 86600 is its rule for any EVE record, at level 0, which would discard a notice. -->
  <rule id="108473" level="3">
    <if_sid>86600</if_sid>
    <field name="event_type" type="pcre2">^notice$</field>
    <field name="alert.context.alert_id" type="pcre2">.</field>
    <description>edgeids notice: $(alert.signature): $(alert.context.explanation)</description>
  </rule>

</group>
