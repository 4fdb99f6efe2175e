# How `edgeids-train extract` makes windows. The shipped models use it with --signed-only.
seed: 1

lab:
  scenes: 24000
  held_out_scenes: 5000
  held_out_plants: 2
  held_out_tools: [gobuster, masscan, ncrack, wrk]
  windows_per_scene: 14

windows_per_capture: 1500

# An attacker's window is taught as an attack once any of its class's signs shows. These choose labels, and are no
# part of the gateway.
signs:
  recon:
    dead_ports_10m: 16
    dead_peers_10m: 20
    arp_dead_targets_10m: 50
    retries: 60
    odd_flags_10m: 4
    icmp_probes_10m: 2.5
    http_rejected_1m: 25
    http_sensitive_10m: 8
    smb_ipc_sessions_1m: 15
    wrong_protocol_10m: 6
  dos:
    sent_syns: 150
    sent_unanswered: 150
    sent_udp: 300
    sent_echoes: 300
    sent_stray_errors: 350
    sent_fragments: 300
    sent_resets: 300
    flows_joined: 150
    http_requests: 200
    http_unfinished_10m: 15
    flows_held_10m: 120
  flooded:
    inbound_dead_peers: 28
    inbound_dead_peers_1m: 70
    inbound_dead_peers_10m: 130
    inbound_joined: 400
    received_stray_replies: 60
  bruteforce:
    login_failures_1m: 7
    login_failures_10m: 70
    new_credentials_10m: 8
    login_flows_1m: 60
  injection:
    http_sql: 1
    http_script: 1
    http_traversal: 1
    http_command: 1
    http_code_upload: 1
  malware:
    dead_telnet_services_10m: 16
    telnet_beats_10m: 3
    shell_output: 1
    raw_programs: 1
    http_opaque_posts_10m: 2.5
    dns_long_names_10m: 20
    dns_text_queries_10m: 25
  mqtt-abuse:
    mqtt_publishes: 700
    mqtt_published_bytes: 1000000
    mqtt_connects: 25
    flows_held_10m: 30
    mqtt_malformed_10m: 3
    mqtt_system_topics_10m: 4
  ics-abuse:
    modbus_requests: 1200
    modbus_dead_units_10m: 12
    modbus_new_functions_10m: 14
    modbus_diagnostics_10m: 6
    modbus_new_exceptions_10m: 25
