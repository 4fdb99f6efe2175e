# Settings for edgeids. Every key is optional; docs/configuration.md lists them all.
# After a change: sudo edgeids check, then sudo systemctl reload edgeids.

# sensor: pump-house            # this gateway's name in alerts and topics; by default, its host name
# profile: pi-4                 # by default, the one for this board
# model: network                # network, forest, or the folder of a bundle that you trained
# novelty: [./site-model]       # models trained on this site's normal traffic or telemetry

capture:
  interfaces: [eth0]            # plugged into the switch's mirror port
  # filter: not port 554        # as for tcpdump
  # promiscuous: false          # if the traffic to watch passes through this machine

# networks: [10.0.0.0/8]        # the site's own addresses; by default, every local range

mqtt:                           # with no url, alerts go only to the log and to /var/lib/edgeids/eve.json
  # url: mqtts://broker.example # or mqtt:// for no encryption
  # username: edgeids           # its password goes in /etc/edgeids/mqtt-password
  # tls:
  #   ca_file: broker-ca.pem    # if the broker's certificate is home-made

syslog:
  # url: udp://siem.example     # a copy of each alert; or tcp://

console:                        # at http://127.0.0.1:8470/ by default
  # listen: 0.0.0.0:8470        # for other machines; first put a password in /etc/edgeids/console-password

devices:                        # names to use in alerts, by IP address, range or MAC address
  # 10.0.0.5: Boiler PLC

suppress:                       # findings that are expected
  # - reason: the monthly audit scan
  #   attacker: 10.0.9.0/28
  #   family: recon
  #   until: 2030-12-31

baseline:
  # learn_for: 7d               # how long to learn who commands what

telemetry:
  # topics: ["plant/#"]         # sensor values on the broker to watch
