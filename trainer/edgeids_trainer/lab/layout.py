"""The addresses, ports and account of every lab plant. They lie in 198.18.0.0/15, which RFC 2544 keeps for tests."""

NETWORK = "198.18.0.0/22"
PREFIX = 22

# Every address of the first two ranges belongs to a lab host, so that a sweep of either has no other target.
NEAR = "198.18.0"  # its unused addresses do not even answer ARP, as on a local network
FAR = "198.18.2"  # its unused addresses drop everything, as behind a router
ACTORS = "198.18.1"

SERVER = f"{NEAR}.1"  # runs every service
CLOSED = f"{NEAR}.2"  # runs none, and says so
FILTERED = f"{NEAR}.3"  # drops everything but ARP
DARK = f"{NEAR}.4"  # drops everything

USER = "plant"
PASSWORD = "only-in-the-lab"

MQTT_OPEN = 1883
MQTT_GUARDED = 1884
MODBUS = 502
MODBUS_UNITS = 24
MODBUS_REGISTERS = 4000
# A generic request-and-reply server stands in for the protocols that the gateway does not parse.
CHATTER_TCP = (102, 443, 2404, 4840, 20000, 44818, 48898, 5007, 9100, 1433, 554, 8883, 50000, 4444)
REMOTE_DESKTOP = (3389, 5900)
CHATTER_UDP = (123, 161, 514, 2222, 4713, 5004, 9600, 47808, 5683, 32100, 50000)
BACKDOOR = 4445
KERBEROS = ("env", "KRB5_CONFIG=krb5.conf", "KRB5_KDC_PROFILE=krb5.conf", "KRB5CCNAME=MEMORY:")  # before its commands
