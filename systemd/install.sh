#!/bin/bash
# Installs or upgrades edgeids as a service, from a checkout or an unpacked archive. See docs/install.md.
# Each version has an environment of its own, so going back is changing one link.
set -euo pipefail
umask 022

USAGE="usage: sudo install.sh [--interface NAME] [--mqtt URL] | --uninstall"
HOME_DIR=/opt/edgeids
CURRENT=$HOME_DIR/current
ETC=/etc/edgeids
UNIT=/etc/systemd/system/edgeids.service
COMMAND=/usr/local/bin/edgeids
PYTHON=${PYTHON:-/usr/bin/python3}

fail() {
    echo "install: $*" >&2
    exit 1
}

uninstall() {
    systemctl disable --now --quiet edgeids || true
    rm -rf "$HOME_DIR" "$UNIT" "$UNIT.d/10-memory.conf" "$COMMAND"
    systemctl daemon-reload
    echo "edgeids is removed. Its settings stay in $ETC, and its alerts in /var/lib/edgeids."
}

# A checkout is first made into an archive, so that there is one way to install.
unpack_checkout() {
    local missing=() package
    for package in gcc libc6-dev python3-dev python3-venv libpcap0.8; do
        [[ $(dpkg-query -W -f '${Status}' "$package"{,t64} 2>/dev/null) == *"ok installed"* ]] || missing+=("$package")
    done
    if ((${#missing[@]})); then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
    fi
    local archive
    archive=$(PYTHON=$PYTHON "$source/make-archive.sh" --output "$work")
    tar -C "$work" -xzf "$archive"
    source=${archive%.tar.gz}
}

make_release() {
    (cd "$source" && sha256sum --check --quiet SHA256SUMS) || fail "the archive is damaged; copy it again"
    local here wheel=("$source"/wheels/edgeids-*.whl) pip=("$source"/wheels/pip-*.whl)
    here=$("$PYTHON" -c 'import sys; print("cp%d%d" % sys.version_info[:2])')
    [[ ${wheel[0]} == *-$here-*$(uname -m).whl ]] ||
        fail "this machine needs an archive for $("$PYTHON" -V) on $(uname -m), and this one holds ${wheel[0]##*/}"
    mkdir -p "$HOME_DIR"
    release=$(mktemp -d "$HOME_DIR/release-XXXXXX")
    chmod 755 "$release"
    "$PYTHON" -m venv --without-pip "$release" # a gateway may lack ensurepip; pip can run from its wheel
    "$release/bin/python" "${pip[0]}/pip" --isolated --quiet --disable-pip-version-check \
        install --no-index --ignore-requires-python --find-links "$source/wheels" "${wheel[0]}"
    cp "$source/edgeids.service" "$release"
}

first_wired_interface() {
    local path
    for path in /sys/class/net/*; do
        if [[ -e $path/device && ! -e $path/wireless && $(<"$path/type") == 1 ]]; then
            echo "${path##*/}"
            return
        fi
    done
    fail "no wired interface was found; give --interface NAME"
}

make_settings() {
    id edgeids &>/dev/null || useradd --system --user-group --home-dir /var/lib/edgeids --shell /usr/sbin/nologin edgeids
    install -d -g edgeids -m 750 "$ETC"
    for secret in "$ETC"/{mqtt,console}-password; do
        [[ -e $secret ]] || install -m 600 /dev/null "$secret"
    done
    [[ ! -e $ETC/config.yaml ]] || return 0
    interface=${interface:-$(first_wired_interface)}
    local text
    text=$(<"$source/config.yaml")
    text=${text/"[eth0]"/"[$interface]"}
    [[ -z $url ]] || text=${text/"# url: mqtts://broker.example"/"url: $url"}
    install -g edgeids -m 640 <(echo "$text") "$ETC/config.yaml"
    new_settings=yes
}

switch_to() {
    local budget
    budget=$("$1/bin/python" -I -c \
        'from edgeids.config import DEFAULT_FILE, load_settings; print(load_settings(DEFAULT_FILE).memory_mb)') || return
    mkdir -p "$UNIT.d"
    printf '[Service]\nMemoryMax=%sM\n' "$budget" >"$UNIT.d/10-memory.conf"
    cp "$1/edgeids.service" "$UNIT"
    ln -sfn "$1" "$CURRENT.new" && mv -T "$CURRENT.new" "$CURRENT"
    sync "$CURRENT/" --file-system
    systemctl daemon-reload
    systemctl restart edgeids || return
    local pid status=0
    pid=$(systemctl show --value -p MainPID edgeids)
    sleep 3 # long enough to have read packets and judged them
    "$1/bin/edgeids" status >/dev/null || status=$?
    # Degraded (3) is the site's doing, such as a mirror port that is not set up yet.
    [[ $status == [03] && $pid == "$(systemctl show --value -p MainPID edgeids)" ]]
}

clean_up() {
    rm -rf "$work"
    [[ -z $release || $release == "$(readlink "$CURRENT")" ]] || rm -rf "$release"
    [[ -z $new_settings || -e $CURRENT ]] || rm -f "$ETC/config.yaml" # so that a mistyped option can be given again
}

interface="" url="" release="" new_settings="" remove=""
while (($#)); do
    case $1 in
    --interface) interface=${2:?$USAGE} && shift ;;
    --mqtt) url=${2:?$USAGE} && shift ;;
    --uninstall) remove=yes ;;
    -h | --help) echo "$USAGE" && exit ;;
    *) fail "$USAGE" ;;
    esac
    shift
done
((EUID == 0)) || fail "run this with sudo"
[[ -d /run/systemd/system ]] || fail "this machine does not run systemd; start 'edgeids run' in some other way"
[[ -z $remove ]] || { uninstall && exit; }
[[ $(getconf LONG_BIT) == 64 ]] || fail "edgeids needs a 64-bit system, such as Raspberry Pi OS (64-bit)"
"$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 10))' || fail "edgeids needs Python 3.10 or later"
[[ -z $interface$url || ! -e $ETC/config.yaml ]] || fail "$ETC/config.yaml exists and is kept; set the interface or broker there"
[[ $interface$url != *[[:space:]]* ]] || fail "an interface or a URL cannot hold a space"
exec 9>/run/edgeids-install.lock
flock --nonblock 9 || fail "another install is running"

source=$(dirname "$(readlink -f "$0")")
work=$(mktemp -d -p /var/tmp)
trap clean_up EXIT
cd /
[[ -d $source/wheels ]] || unpack_checkout
make_release
make_settings
runuser -u edgeids -- "$release/bin/edgeids" check settings model || fail "the new version failed its check; nothing was changed"

previous=$(readlink "$CURRENT" || true)
if ! switch_to "$release"; then
    journalctl --unit edgeids --lines 15 --no-pager >&2
    if [[ -z $previous ]]; then
        uninstall >/dev/null
        fail "the service did not start, and was removed"
    fi
    switch_to "$previous" || fail "the new version did not start, nor did the old one"
    fail "the new version did not start; the old one is running again"
fi
systemctl enable --quiet edgeids
ln -sf "$CURRENT/bin/edgeids" "$COMMAND"
for old in "$HOME_DIR"/release-*; do
    [[ $old == "$release" ]] || rm -rf "$old"
done
"$COMMAND" check broker traffic || true
echo "$("$COMMAND" --version) is running, and starts at boot. Its settings are in $ETC/config.yaml. Try: sudo edgeids status"
