# ARP and DNS spoofing forge their sources, so they are never sent: see compose/forgery.py.

# Reconnaissance
- name: port-scan
  family: recon
  weight: 4
  run:
    - nmap -n -Pn -sS -T4 --top-ports {20..1000} {{server}|{closed}}
    - nmap -n -Pn -sS -T5 --min-rate 1000 --max-retries {0|1} --top-ports {20..1000} {filtered}
    - nmap -n -Pn -sT -T4 -p 1-{30..1500} {{server}|{closed}}
    - nmap -n -Pn -sS -T5 --min-rate 2000 -p {5000..40000}-41000 {{closed}|{filtered}}
    - nmap -n -Pn -sU -T5 --min-rate 500 --max-retries {0|1} --top-ports {20..1000} {{closed}|{filtered}}
    - nmap -n -Pn -s{A|W|M} -T5 --min-rate 1000 --top-ports {30..1000} {{server}|{filtered}}
    - nmap -n -Pn -s{F|N|X} -T5 --min-rate 1000 --top-ports {20..1000} {{server}|{filtered}}
    - nmap -n -Pn -sO -T5 --min-rate 500 --max-retries 1 {{closed}|{filtered}}
    - hping3 -n -q -S -p ++{1..400} -c {20..600} -i u1000 {{server}|{closed}|{filtered}}
    - script generic.connect_scan host={0|1|2} count={20..500} high={0|1}
    - masscan {server} -p1-{100..1500} -e eth0 --router-mac {server_mac} --rate 2000 --wait 1
  rate: [0.08, 30000]
  fan_out: [0.4, 3]
- name: repeated-scan
  family: recon
  weight: 1.5
  run: ["nmap -n -Pn -sS -T5 --min-rate 1000 --top-ports {100..1000} {{server}|{closed}|{filtered}}"]
  rate: [50, 5000]
  seconds: [300, 5000]
  pause: [5, 600]
- name: host-sweep
  family: recon
  weight: 4
  run:
    - nmap -n -sn -T5 --min-rate 300 --disable-arp-ping -P{E|P} {far}.1-{30..254}
    - nmap -n -sn -T5 --min-rate 300 --disable-arp-ping -P{S|A|U}{80|443|22|445|161|40125} {far}.1-{30..254}
    - nmap -n -sn -T5 --min-rate 300 --disable-arp-ping {far}.1-{30..254}
    - nmap -n -Pn -sS -T5 --min-rate 500 --disable-arp-ping -p {502|102,502,44818|445|80,443,22} {far}.1-254
    - fping -q -r {0|1} -t 100 -i 1 -g {far}.1 {far}.{30..254}
  routed: 0.65
  rate: [0.15, 40000]
- name: arp-sweep
  family: recon
  weight: 2
  run:
    - nmap -n -sn -T5 -PR {near}.1-{120..254}
    - arp-scan -q -I eth0 -r {1|2} -t 100 {near}.1-{near}.254
    - fping -q -r 0 -t 100 -i 1 -g {near}.1 {near}.254
  rate: [0.5, 5000]
- name: os-fingerprinting
  family: recon
  weight: 2
  run:
    - nmap -n -Pn -O --max-os-tries 1 -T5 -p {22,81|80,81,443|1-100} {server}
    - 2x nping -q --icmp --icmp-type {13|17|15} -c {1..4} --delay 20ms {{server}|{filtered}}
    - nping -q --icmp --icmp-type 8 --icmp-code {1..200} -c {2..8} --delay 20ms {server}
    - hping3 -n -q --icmp-{ts|addr} -c {2..10} -i u20000 {server}
  rate: [0.3, 500]
- name: service-scan
  family: recon
  run:
    - nmap -n -Pn -sV -T5 --version-intensity {2..7} -p 1-{30..600},1883 {server}
- name: vulnerability-scan
  family: recon
  weight: 2
  run:
    - dirb http://{server}/ /usr/share/dirb/wordlists/{small|common|vulns/cgis|vulns/apache|vulns/iis}.txt -S -r
    - gobuster dir -q -t {1..10} -u http://{server}/ -w /usr/share/dirb/wordlists/small.txt
    - nmap -n -Pn -p 80 --script http-enum {server}
    - script web.probe count={60..600}
  rate: [3, 5000]
- name: windows-enumeration
  family: recon
  run:
    - "{15..40}x rpcclient -s smb.conf -N -U % {server} -c {srvinfo|lsaquery|enumdomusers}"
    - "{15..40}x smbclient -s smb.conf -N -m {NT1|SMB3} -L {server}"
  rate: [10, 1500]

# Denial of service
- name: syn-flood
  family: dos
  run:
    - hping3 -n -q -S -p {80|502|443} -c 3000 -i u100 -d {0|0|120} {{server}|{filtered}|{closed}}
    - nping -q --tcp --flags {syn|ack|syn,ecn,cwr|rst|psh,ack} -p 80 -c 3000 --rate 10000 {filtered}
    - hping3 -n -q -{A|R|F|PA} -p {80|502} -c 3000 -i u100 {{server}|{filtered}}
  snap: 96
  rate: [200, 200000]
  seconds: [0.05, 30]
- name: udp-flood
  family: dos
  run:
    - hping3 -n -q --udp -p {53|80|5004|47808} -c 3000 -i u100 -d {1..1400} {{server}|{filtered}|{closed}}
    - hping3 -n -q --udp -p {80|5004} -c 1500 -i u200 -d {1500..4000} {filtered}
  snap: 96
  rate: [300, 200000]
  seconds: [0.05, 30]
- name: udp-blast
  family: dos
  run: ["script generic.datagrams size={1..1400} reply=0 count=4000 host={1|2}"]
  snap: 96
  rate: [9000, 300000]
  seconds: [0.2, 4]
- name: icmp-flood
  family: dos
  weight: 1.5
  run:
    - ping -n -q -f -c 2000 -s {8..1400} {server}
    - hping3 -n -q --icmp -c 3000 -i u100 -d {1..1400} {{server}|{filtered}}
    - hping3 -n -q --icmp -C 3 -K {1|3} -c 3000 -i u100 {filtered}
  snap: 96
  rate: [400, 200000]
  seconds: [0.05, 30]
- name: http-flood
  family: dos
  run:
    - ab -q -n 700 -c {2..100} http://{server}/{index.html|api/a}
    - ab -q -k -n 3000 -c {2..100} http://{server}/api/a
    - wrk -t 1 -c {4..100} -d 1 http://{server}/api/a
  packets: 6000
  rate: [1200, 40000]
  seconds: [1, 20]
- name: slow-http
  family: dos
  run:
    - slowhttptest -{H|B} -c {40..300} -r 200 -i 1 -l 4 -x 10 -u http://{server}/api/a
    - script web.dawdle count={20..300} rounds={2..8}
  cut_end: true
  rate: [5, 3000]
- name: connection-exhaustion
  family: dos
  weight: 0.5
  run: ["script generic.hold_connections count={200..900}"]
  cut_end: true
  rate: [20, 10000]
- name: forged-flood
  family: flooded
  weight: 2
  run:
    - hping3 -n -q -S -p {80|502|1883} -c 3000 -i u100 {{server}|{closed}}
    - hping3 -n -q -S -p {80|502|1883} -c {35..3000} -i u100 {filtered}
    - hping3 -n -q --{udp|icmp|ack} -p 80 -c 3000 -i u100 -d {1..1200} {filtered}
  snap: 96
  forged: [200, 1000000]
  rate: [4, 300000]
  seconds: [0.001, 120]
- name: reflection-flood
  family: flooded
  weight: 1.5
  run:
    - hping3 -n -q --udp -p {{1024..60000}|++2000} -c 3000 -i u100 -d {200..1400} {{filtered}|{closed}}
    - hping3 -n -q --udp -p ++2000 -c 1500 -i u200 -d {1500..4000} {filtered}
    - hping3 -n -q -S -A -p ++2000 -c 3000 -i u100 {{filtered}|{closed}}
  snap: 96
  forged: [60, 20000]
  reflected: true
  rate: [20, 300000]
  seconds: [0.02, 60]

# Password guessing
- name: ssh-guessing
  family: bruteforce
  weight: 1.5
  run:
    - hydra -I -t {1..8} -l {user} -P passwords.txt -s {22|2200} {server} ssh
    - medusa -b -t {1..4} -h {server} -u {user} -P some.txt -M ssh
    - ncrack -T4 --user {user} -P some.txt ssh://{server}
    - "{10..25}x sshpass -p wrong ssh {ssh_options} -o PubkeyAuthentication=no {user}@{server} true"
  rate: [1, 600]
- name: ftp-guessing
  family: bruteforce
  run:
    - hydra -I -t {1..16} -l {user} -P passwords.txt {server} ftp
    - medusa -b -t {1..4} -h {server} -u {user} -P {some|passwords}.txt -M ftp
    - ncrack -T4 --user {user} -P some.txt ftp://{server}
  rate: [0.5, 1500]
- name: telnet-guessing
  family: bruteforce
  run:
    - medusa -b -t {2..8} -h {server} -u {user} -P some.txt -M telnet
    - script generic.telnet_login wrong={10..60} right=0 each={1|3}
  rate: [0.5, 500]
- name: http-guessing
  family: bruteforce
  run:
    - hydra -I -t {1..16} -l {user} -P passwords.txt {server} http-get /private/
    - hydra -I -t {1..16} -l {user} -P passwords.txt {server} http-post-form "/login.php:user=^USER^&pass=^PASS^:again"
    - medusa -b -h {server} -u {user} -P some.txt -M http -m DIR:private/
    - script web.log_in tries={12..200}
  rate: [0.5, 2000]
- name: mqtt-guessing
  family: bruteforce
  run:
    - script mqtt.reconnect count=300 passwords=300 named={0|1}
    - script mqtt.reconnect count={10..60} passwords=60 named={0|1}
    - ncrack -T4 --user {user} -P some.txt mqtt://{server}:1884
  rate: [0.5, 2000]
- name: smb-guessing
  family: bruteforce
  run:
    - hydra -I -l {user} -P passwords.txt {server} smb
    - medusa -b -h {server} -u {user} -P some.txt -M smbnt
    - "{12..30}x smbclient -s smb.conf -U {user}%wrong //{server}/files -c ls"
  rate: [2, 3000]
- name: kerberos-guessing
  family: bruteforce
  weight: 0.7
  run:
    - script kerberos.log_in count={12..200} wrong=95 strangers={60..100}
    - script kerberos.log_in count={12..60} wrong=100 strangers={0|30}
  rate: [0.3, 2000]
- name: desktop-guessing
  family: bruteforce
  weight: 0.7
  run: ["script generic.desktop_login tries={60..300}"]
  rate: [8, 1500]

# Injection
- name: sql-injection
  family: injection
  run:
    - sqlmap --batch --skip-waf --output-dir sqlmap --flush-session -u http://{server}/search.php{?id=1| --data id=1}
    - script web.inject kind=0 count={1..3} between={0|1|4}
    - script web.inject kind=0 count={2..30} between={0|0|2}
  rate: [0.3, 400]
- name: cross-site-scripting
  family: injection
  run: ["script web.inject kind=1 count={1..2} between={0|1|4}", "script web.inject kind=1 count={2..30}"]
  rate: [0.3, 400]
- name: traversal-and-commands
  family: injection
  run: ["script web.inject kind=2 count={1..10} between={0|2}", "script web.inject kind=3 count={1..10} between={0|2}"]
  rate: [0.3, 400]
- name: script-upload
  family: injection
  weight: 0.7
  run:
    - script web.upload size={30..20000} count={1..4} script=1
    - curl -s -F "file=@files/small.bin;filename=tool.{php|jsp}" http://{server}/upload.php
  rate: [1, 400]

# Malware, imitated
- name: botnet-spreading
  family: malware
  run:
    - nmap -n -Pn -sS -T5 --min-rate 500 --max-retries 0 --disable-arp-ping -p {23|23,2323} {far}.1-254
    - nmap -n -Pn -sS -T5 --min-rate 500 --max-retries 0 --disable-arp-ping -p 23,2323,{80|8080|7547,8080} {far}.1-254
  routed: 1
  roam: true
  rate: [0.5, 2000]
  seconds: [10, 200]
- name: botnet-heartbeat
  family: malware
  weight: 0.6
  run: ["script generic.heartbeat count={4..40}"]
  rate: [0.03, 1]
- name: backdoor
  family: malware
  run: ["script generic.backdoor count={1..30} size={20..2000}", "script generic.fetch_program count={1..50}"]
  rate: [0.5, 200]
- name: ransomware
  family: malware
  run: ["script web.beacon count={3..20}", "script generic.backdoor count={20..100} size={5000..20000}"]
  rate: [0.2, 100]
- name: dns-tunnel
  family: malware
  weight: 1.5
  run: ["script names.tunnel count={30..500} labels={1|2|3}", "script names.tunnel count={40..300} labels=0"]
  rate: [0.3, 500]

# MQTT
- name: mqtt-publish-flood
  family: mqtt-abuse
  run:
    - script mqtt.flood count=3000 size={10..1000} topics={1|1|3000}
    - mosquitto_pub -h {server} -t plant/a -m 1234567890 --repeat 3000 -q {0|1}
  rate: [1200, 30000]
  seconds: [1, 15]
- name: mqtt-swarm-flood
  family: mqtt-abuse
  run: ["script mqtt.flood count={600..2500} size={10..3000} clients={20..200} topics={1|100}"]
  rate: [150, 10000]
- name: mqtt-large-flood
  family: mqtt-abuse
  run: ["script mqtt.flood count={40..200} size={15000..300000}"]
  rate: [2000, 30000]
  seconds: [1, 8]
- name: mqtt-batched-flood
  family: mqtt-abuse
  run: ["script mqtt.flood count={10..60} size={1..100} batch={300..4000}"]
  offload: true
  rate: [5, 2000]
- name: forged-broker-status
  family: mqtt-abuse
  weight: 0.5
  run: ["script mqtt.pose_as_broker count={8..200}"]
  rate: [1, 300]
- name: mqtt-connect-flood
  family: mqtt-abuse
  run: ["script mqtt.reconnect count=500 named={0|1}"]
  rate: [300, 20000]
  seconds: [1, 20]
- name: slow-mqtt
  family: mqtt-abuse
  run: ["script mqtt.hold_sessions count={80..900}"]
  cut_end: true
  rate: [5, 20000]
- name: malformed-mqtt
  family: mqtt-abuse
  run: ["script mqtt.malform count={6..200} share=100", "script mqtt.malform count={60..300} share={10..60}"]
  rate: [1, 1000]

# Modbus
- name: modbus-flood
  family: ics-abuse
  run: ["script modbus.flood count=2500 burst=1", "script modbus.flood count=10000 burst={5..20}"]
  rate: [1800, 20000]
  seconds: [1, 10]
- name: modbus-unit-scan
  family: ics-abuse
  run:
    - script modbus.scan_units count={25..230} each={1|1000}
    - mbpoll -1 -q -o 0.02 -a 22:{50..247} {server}
  rate: [0.5, 1000]
- name: modbus-function-scan
  family: ics-abuse
  run: ["script modbus.scan_functions count={20..127} each={1|1|1000}", "script modbus.scan_diagnostics count={7..19} each={1|100}"]
  rate: [0.3, 1000]
- name: modbus-register-scan
  family: ics-abuse
  run:
    - script modbus.scan_registers count={60..1500} stride=1 valid={1..50}
    - script modbus.scan_registers count={60..400} stride={2..100} valid={1..50} each={1|10000}
  rate: [1, 1500]
