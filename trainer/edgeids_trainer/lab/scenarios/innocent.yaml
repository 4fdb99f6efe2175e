# What plants do, with care for what looks guilty. Address failover is made offline: see compose/forgery.py.

# Control traffic
- name: modbus-polling
  weight: 3
  run:
    - script modbus.master tags={1..12} count=300 writes={0|0|10|50}
    - script modbus.master tags={20..400} count=800 writes={0|5}
    - script modbus.master tags={1..8} units={2..24} count=500 lost={0|0|1|3}
    - script modbus.master tags={1..40} count=300 wrong={1..5}
    - mbpoll -q -l 20 -c {1..50} -r {1..3000} {server}
  packets: 1800
  rate: [0.3, 700]
  seconds: [15, 400]
  fan_out: [0.5, 120]
  fan_in: [0.1, 4]
- name: modbus-reconnecting
  weight: 2
  run:
    - script modbus.master tags={1..6} count=120 each=1 writes={0|20}
    - script modbus.master tags={3..30} count=240 each={3..30}
  rate: [0.5, 200]
  seconds: [15, 400]
  fan_out: [0.5, 60]
- name: polling
  weight: 4
  run:
    - script generic.poll size={4..200} reply={8..1400} count=300
    - script generic.poll size={4..1400} reply={8..9000} count=200 sessions={2..24}
    - script generic.poll size={4..200} reply=0 count=300
    - script generic.poll size={4..600} reply={8..3000} count=100 each={1..4} reset={0|1}
    - script generic.datagrams size={4..200} reply={8..1400} count=300
    - script generic.datagrams size={4..200} reply={8..4000} count=150 each={1..3}
  snap: 128
  rate: [0.1, 400]
  seconds: [15, 600]
  fan_out: [0.3, 120]
  fan_in: [0.05, 150]
- name: cyclic-io
  weight: 1.5
  run:
    - script generic.datagrams size={10..500} reply={10..500} count=1500
    - script generic.datagrams size={10..500} reply=0 count=2000
    - script generic.poll size={10..100} reply={10..500} count=1200
  snap: 96
  rate: [20, 3000]
  seconds: [3, 60]
  fan_out: [0.4, 16]
  fan_in: [0.1, 16]
- name: video
  run:
    - script generic.datagrams size=1400 reply=0 count=3000 vary={0|1}
    - script generic.datagrams size={2000..8000} reply=0 count=800 vary=1
    - script generic.poll size={5000..60000} reply=0 count=150
  snap: 96
  rate: [50, 3500]
  seconds: [3, 60]
  fan_in: [0.3, 16]
- name: one-way-reports
  run: ["script generic.datagrams size={40..600} reply=0 count=100 each={1|1000} vary=1 host={0|0|1|2}"]
  rate: [0.02, 40]
  seconds: [60, 900]
  fan_out: [0.5, 4]
  fan_in: [0.2, 25]
- name: serial-tunnel
  weight: 0.4
  run: ["script generic.serial_tunnel size={4..40} count=100"]
  rate: [0.1, 50]
  seconds: [30, 400]
  fan_out: [0.5, 30]

# Telemetry
- name: mqtt-telemetry
  weight: 3
  run:
    - script mqtt.sensor topics={1..6} size={4..300} count=200
    - script mqtt.sensor topics={10..400} size={4..1500} count=600 listens={0|1|50|400}
    - script mqtt.sensor topics={1..20} size={4..300} count=300 clients={2..10} listens={0|3}
    - mosquitto_pub -h {server} -t plant/b -m 21.5 -q {0|1|2} -V {31|311|5} --repeat 150 --repeat-delay 0.005
  rate: [0.05, 500]
  seconds: [15, 600]
  fan_in: [0.2, 200]
- name: mqtt-one-shot
  run:
    - 40x mosquitto_pub -h {server} -t plant/c -m 21.5 -q {0|1}
    - 40x mosquitto_pub -h {server} -p 1884 -u {user} -P {password} -i meter -t plant/d -m 1
  rate: [0.1, 30]
  seconds: [30, 600]
  fan_in: [0.3, 60]
- name: mqtt-pictures
  weight: 0.5
  run: ["script mqtt.sensor topics=1 size={10000..150000} count=25"]
  rate: [3, 200]
  seconds: [20, 200]
- name: cloud-keep-alive
  weight: 2
  run:
    - script generic.poll size={2..300} reply={2..300} count=40 each={1|5|100} reset={0|1}
    - script generic.find_relay tries={1..6} count={3..30}
    - script web.poll count=40 paths={1..3} post={20..2000}
  routed: 1
  rate: [0.01, 3]
  seconds: [300, 5000]
  fan_out: [0.7, 6]
- name: changing-cloud-servers
  run:
    - script generic.poll size={100..900} reply={200..9000} count={2..12} reset={0|1}
    - script generic.datagrams size=40 reply=48 count={1..4}
  routed: 1
  roam: true
  snap: 128
  rate: [0.1, 100]
  seconds: [20, 2000]

# Things that are off, or set up wrongly
- name: retries
  weight: 3
  run:
    - script generic.retry host=1 count=80 ports={1|1|2|4}
    - script generic.retry host=2 count=80 ports={1|1|2|4}
    - script generic.retry host={2|3} count=5 patient=1
    - script generic.datagrams size={8..100} reply=20 count=60 each={1|100} host={1|2}
    - ping -n -c 40 -i 0.01 -W 0.1 {filtered}
  rate: [0.03, 12]
  seconds: [30, 1500]
  fan_out: [0.6, 7]
  fan_in: [0.2, 12]
- name: unreachable-reports  # a router's, about traffic that the mirror port does not carry
  weight: 0.6
  run: ["hping3 -n -q --icmp -C 3 -K {0|1|3} -c {20..400} -i u1000 {filtered}"]
  rate: [1, 220]
- name: stale-password
  weight: 2.5
  run:
    - script mqtt.reconnect count=60 passwords=1 named={0|1}
    - script web.poll count=80 paths={1..4} login=2
    - 25x curl -s -u {user}:stale ftp://{server}/small.bin -o /dev/null
  rate: [0.1, 30]
  seconds: [60, 900]
- name: stale-encrypted-password  # here one wrong password cannot be told from many, except by its pace
  run:
    - 14x sshpass -p stale ssh {ssh_options} -o PubkeyAuthentication=no {user}@{server} true
    - 30x smbclient -s smb.conf -U {user}%stale //{server}/files -c ls
  rate: [0.03, 0.35]
  seconds: [600, 3000]
- name: mistyped-password
  weight: 2
  run:
    - "{1..3}x sshpass -p wrong ssh {ssh_options} -o PubkeyAuthentication=no {user}@{server} true"
    - script generic.telnet_login wrong={1..3} right=1
    - script web.log_in tries={1..4} pages={1..30}
    - "{1..3}x smbclient -s smb.conf -U {user}%wrong //{server}/files -c ls"
    - hydra -I -t 1 -l {user} -P two.txt {server} {ftp|ssh|smb}
  rate: [1, 100]
- name: domain-logins
  weight: 0.7
  run: ["script kerberos.log_in count={1..30}", "script kerberos.log_in count={2..6} wrong=50 strangers=20"]
  rate: [0.05, 100]
  fan_in: [0.3, 30]
- name: broken-links
  run: ["script web.poll count=100 paths={1..5} broken={1..6}", "script web.browse count={20..120} missing={5..15}"]
  rate: [0.3, 60]
  seconds: [10, 400]

# Monitoring
- name: ping-monitor
  weight: 2
  run:
    - ping -n -c 30 -i 0.01 -s {{16..120}|{1000..4000}} {server}
    - fping -q -c 10 -p 20 {server}
  rate: [0.02, 2]
  seconds: [30, 900]
  fan_out: [1, 250]
- name: ping-test
  weight: 0.5
  run: ["ping -n -c {20..400} -i 0.002 -s {16..1400} {server}"]
  rate: [1, 100]
- name: health-checks
  weight: 1.5
  run: ["script generic.check_health ports={1..2} count=20", "script generic.check_health ports={2..8} count=6 down={0|1|2}"]
  rate: [0.1, 20]
  seconds: [30, 900]
  fan_out: [0.7, 80]
- name: spot-check
  run:
    - nmap -n -Pn -s{S|T} -p {502|22,80|80,443,502,102} {{server}|{closed}|{filtered}}
    - script generic.connect_scan host={0|1|2} count={3..10} high={0|1}
    - nc -z -w 1 {{server}|{closed}} {80|502|23}

# People and maintenance
- name: browsing
  weight: 2
  run: ["script web.browse count={5..300}", "script web.upload size={1000..300000} count={1..5}"]
  rate: [2, 800]
  fan_out: [0.5, 10]
- name: web-polling
  weight: 2
  run:
    - script web.poll count=150 paths={1..40}
    - script web.poll count=100 paths={1..5} post={20..5000}
    - script web.poll count=100 paths={1..10} login=1
  rate: [0.3, 150]
  seconds: [15, 600]
  fan_out: [0.3, 40]
  fan_in: [0.1, 40]
- name: administration
  weight: 2
  run:
    - "{1..20}x ssh {ssh_options} -i user.key {user}@{server} ls"
    - "{1..12}x ssh {ssh_options} -i stranger1.key -i user.key -p {22|2200} {user}@{server} ls -l"
    - "{1..12}x sshpass -p {password} ssh {ssh_options} {user}@{server} cat small.bin"
    - "{1..5}x smbclient -s smb.conf -U {user}%{password} -L {server}"
    - "{1..25}x smbclient -s smb.conf -m {NT1|SMB3} -U {user}%{password} //{server}/files -c ls"
    - script generic.telnet_login wrong=0 right={1..10} each=1
  rate: [1, 200]
  fan_out: [0.3, 25]
- name: remote-desktop
  weight: 0.7
  run: ["script generic.desktop_login tries={1..4}", "script generic.desktop_login tries={1..2} steps={20..400}"]
  snap: 128
  rate: [2, 300]
  fan_out: [0.3, 5]
- name: offloaded-transfers
  weight: 2
  run:
    - script generic.poll size={20000..500000} reply={8..200000} count=12
    - script mqtt.flood count={5..40} size={20..400} batch={5..40}
  offload: true
  rate: [0.2, 6]
  seconds: [10, 200]
- name: file-transfers
  run:
    - "{1..30}x curl -s -u {user}:{password} ftp://{server}/small.bin -o /dev/null"
    - curl -s -u {user}:{password} ftp://{server}/page[0-59].html
  rate: [5, 3000]
- name: backups-and-firmware
  weight: 1.5
  run:
    - curl -s http://{server}/firmware.bin -o /dev/null
    - scp {ssh_options} -i user.key {user}@{server}:firmware.bin /dev/null
    - smbclient -s smb.conf -U {user}%{password} //{server}/files -c "get firmware.bin /dev/null"
    - script generic.poll size={500000..2000000} reply=8 count=3
  snap: 200
  rate: [200, 60000]
  seconds: [0.5, 20]
  fan_in: [0.2, 10]

# Names and discovery
- name: name-lookups
  weight: 2
  run:
    - script names.resolve count=100 names={1..6} domains={1..3} missing={0|50} long={0|20}
    - script names.resolve count=300 names={20..300} domains={5..100} text={0|2}
    - script names.resolve count=150 names={10..100} domains={1..2} missing={0|30} long=0
  rate: [0.03, 100]
  seconds: [10, 900]
  fan_in: [0.2, 40]
- name: discovery  # DHCP, mDNS, SSDP and cyclic multicast, sent to one host here and given a group address afterwards
  run: ["script generic.datagrams size={40..500} reply=0 count=200 each={1|1000} vary={0|1}"]
  to_group: true
  snap: 96
  rate: [0.05, 4000]
  seconds: [5, 300]
  fan_in: [0.5, 10]
