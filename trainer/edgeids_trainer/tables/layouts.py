"""What is known of each public data set: its files, its label, and the columns that leak it.

Column names are in lower case and trimmed, as the reader makes them.
"""

from msgspec import Struct


class Layout(Struct, frozen=True, kw_only=True):
    labels: tuple[str, ...]  # the first of these that a file has is its label
    normal: tuple[str, ...] = ("0", "false", "no")  # labels that mean normal, beside the words for it
    marks: tuple[str, ...] = ()  # columns that tell its files from others in the folder
    answers: tuple[str, ...] = ()  # other spellings of the label: never features
    leaks: tuple[str, ...] = ()  # shell patterns for what identifies the testbed: addresses, ports, times, row numbers
    files: tuple[str, ...] = ("",)  # regular expressions for file names; the first that matches any file is used
    test_files: str | None = None  # the official test split
    header: tuple[str, ...] = ()  # for files that have none
    groups: dict[str, str] = {}  # each class, and the labels that make it up
    aligned: tuple[str, str] | None = None  # a column, and what it looks like unless the row's cells have shifted


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


LAYOUTS = {
    "nsl-kdd": Layout(
        labels=("label",),
        marks=("num_failed_logins",),
        answers=("difficulty",),
        files=(r"kdd(train|test)\+?\.(txt|csv)", r"kddtrain\+_20percent\.(txt|csv)", ""),
        test_files="kddtest",
        header=_names("""
            duration protocol_type service flag src_bytes dst_bytes land wrong_fragment urgent hot num_failed_logins
            logged_in num_compromised root_shell su_attempted num_root num_file_creations num_shells num_access_files
            num_outbound_cmds is_host_login is_guest_login count srv_count serror_rate srv_serror_rate rerror_rate
            srv_rerror_rate same_srv_rate diff_srv_rate srv_diff_host_rate dst_host_count dst_host_srv_count
            dst_host_same_srv_rate dst_host_diff_srv_rate dst_host_same_src_port_rate dst_host_srv_diff_host_rate
            dst_host_serror_rate dst_host_srv_serror_rate dst_host_rerror_rate dst_host_srv_rerror_rate label difficulty
        """),
        groups={
            "dos": "apache2 back land mailbomb neptune pod processtable smurf teardrop udpstorm",
            "probe": "ipsweep mscan nmap portsweep saint satan",
            "r2l": "ftp_write guess_passwd imap multihop named phf sendmail snmpgetattack snmpguess spy warezclient "
            "warezmaster worm xlock xsnoop",
            "u2r": "buffer_overflow httptunnel loadmodule perl ps rootkit sqlattack xterm",
        },
    ),
    "unsw-nb15": Layout(
        labels=("attack_cat",),
        marks=("sttl",),
        answers=("label",),
        leaks=_names("id srcip sport dstip dsport stime ltime stcpb dtcpb"),
        normal=("",),
        files=("(training|testing)-set", r"unsw-nb15_\d\.", "unsw", ""),
        header=_names("""
            srcip sport dstip dsport proto state dur sbytes dbytes sttl dttl sloss dloss service sload dload spkts dpkts
            swin dwin stcpb dtcpb smeansz dmeansz trans_depth res_bdy_len sjit djit stime ltime sintpkt dintpkt tcprtt
            synack ackdat is_sm_ips_ports ct_state_ttl ct_flw_http_mthd is_ftp_login ct_ftp_cmd ct_srv_src ct_srv_dst
            ct_dst_ltm ct_src_ltm ct_src_dport_ltm ct_dst_sport_ltm ct_dst_src_ltm attack_cat label
        """),
        test_files="testing-set",
        groups={"backdoor": "backdoors"},
    ),
    "ton-iot": Layout(
        labels=("type",),
        marks=("src_ip_bytes",),
        answers=("label",),
        leaks=_names("ts uid src_ip src_port dst_ip dst_port dns_query http_uri ssl_subject ssl_issuer"),
        files=("train_test_network", ""),
    ),
    "bot-iot": Layout(
        labels=("category",),
        marks=("saddr",),
        answers=("attack", "subcategory"),
        leaks=_names("pkseqid stime ltime seq saddr daddr sport dport srcid smac dmac soui doui sco dco record"),
        files=("full5pc", ""),
    ),
    "edge-iiotset": Layout(
        labels=("attack_type",),
        marks=("mbtcp.len",),
        answers=("attack_label",),
        leaks=_names("""
            frame.time ip.*_host arp.*.proto_ipv4 *.checksum icmp.seq_le icmp.transmit_timestamp http.file_data
            http.request.full_uri http.request.uri.query http.referer http.tls_port tcp.ack tcp.ack_raw tcp.seq
            tcp.options tcp.payload tcp.srcport tcp.dstport udp.port udp.stream dns.qry.name mqtt.msg mqtt.topic
            mbtcp.trans_id
        """),
        files=("dnn-edgeiiot", "ml-edgeiiot", ""),
        groups={
            "ddos": "ddos_udp ddos_icmp ddos_tcp ddos_http",
            "information gathering": "port_scanning fingerprinting os_fingerprinting vulnerability_scanner",
            "injection": "xss sql_injection uploading",
            "malware": "backdoor password ransomware",
        },
        aligned=("frame.time", r"\d:\d\d:\d\d"),
    ),
    "cic-iiot-2025": Layout(
        labels=("label2", "label1"),
        marks=("network_ttl_avg",),
        answers=_names("label_full label1 label2 label3 label4"),
        # The lists of addresses, ports and names go; each has a column with its length, which stays.
        leaks=_names("device_name device_mac timestamp* log_data-types network_*_all network_*_dst network_*_src"),
    ),
    "x-iiotid": Layout(
        labels=("class2",),
        marks=("scr_bytes",),
        answers=("class1", "class3"),
        leaks=_names("date timestamp scr_ip scr_port des_ip des_port anomaly_alert ossec_alert ossec_alert_level"),
    ),
    "cic-ids2017": Layout(
        labels=("label",),
        marks=("flow duration",),
        leaks=("flow id", "source ip", "source port", "destination ip", "destination port", "timestamp"),
    ),
    "table": Layout(
        labels=_names("label class attack_type attack_cat category type target attack"),
        leaks=_names("""
            id index uid flow?id unnamed:* ts time timestamp date datetime ip *[!a-z]ip *[!a-z]port *[!a-z]mac
            srcip dstip sport dport saddr daddr
        """),
    ),
}
