#!/bin/bash
# Makes an archive that installs edgeids with no network and no compiler. See docs/install.md.
set -euo pipefail

USAGE="usage: make-archive.sh [--wheel FILE] [--output DIR]
Without --wheel, it compiles this checkout for this machine's processor and Python."
GLIBC_MINOR=35 # JetPack 6 has the oldest C library that we support

fail() {
    echo "make-archive: $*" >&2
    exit 1
}

checkout=$(dirname "$(dirname "$(readlink -f "$0")")")
wheel=""
output=$checkout/dist
while (($#)); do
    case $1 in
    --wheel) wheel=${2:?$USAGE} ;;
    --output) output=${2:?$USAGE} ;;
    -h | --help) echo "$USAGE" && exit ;;
    *) fail "$USAGE" ;;
    esac
    shift 2
done
[[ -z $wheel || -f $wheel ]] || fail "there is no file $wheel"

work=$(mktemp -d -p /var/tmp) # /tmp may be a small RAM disk
trap 'rm -rf "$work"' EXIT
"${PYTHON:-python3}" -m venv "$work/tools" >/dev/null || fail "Python cannot make an environment: apt install python3-venv"
pip=("$work/tools/bin/pip" --quiet --disable-pip-version-check)
"${pip[@]}" install uv

if [[ -z $wheel ]]; then
    echo "Compiling edgeids, which takes minutes." >&2
    mkdir "$work/source" # a copy, so that no stale or root-owned build product is used or left
    tar -C "$checkout" -c --exclude='*.so' --exclude=__pycache__ --exclude='*.egg-info' \
        edgeids trainer firmware-profiles pyproject.toml setup.py README.md | tar -C "$work/source" -x
    "${pip[@]}" wheel --no-deps --wheel-dir "$work/built" "$work/source"
    wheel=$(echo "$work"/built/*.whl)
fi

[[ ${wheel##*/} =~ ^edgeids-([^-]+)-cp3([0-9]+)-.*linux.*_(aarch64|x86_64)\.whl$ ]] ||
    fail "${wheel##*/} is not an edgeids wheel for 64-bit Linux"
python=3.${BASH_REMATCH[2]}
machine=${BASH_REMATCH[3]}
name=edgeids-${BASH_REMATCH[1]}-python$python-$machine
wheels=$work/$name/wheels
mkdir -p "$wheels" "$output"
cp "$wheel" "$wheels"

# uv resolves, because pip would judge each dependency's conditions by this machine and not by the gateway.
# Like uv, we disregard an upper bound on Python: backports.strenum, which LiteRT always asks for, has one.
(cd "$wheels" && printf '%s\n' "./${wheel##*/}" pip |
    "$work/tools/bin/uv" pip compile - --quiet --no-annotate --no-header --no-emit-package edgeids --only-binary :all: \
        --python "$work/tools/bin/python" --python-version "$python" \
        --python-platform "$machine-manylinux_2_$GLIBC_MINOR") >"$work/$name/requirements.txt"
platforms=(--platform "manylinux2014_$machine")
for minor in $(seq 17 $GLIBC_MINOR); do platforms+=(--platform "manylinux_2_${minor}_$machine"); done
"${pip[@]}" download --no-deps --ignore-requires-python --only-binary :all: --python-version "$python" "${platforms[@]}" \
    --dest "$wheels" --requirement "$work/$name/requirements.txt"

cp "$checkout"/systemd/{install.sh,edgeids.service} "$checkout/config.yaml" "$work/$name"
cp -r "$checkout/docs" "$checkout/integrations" "$work/$name"
(cd "$work/$name" && sha256sum wheels/* edgeids.service config.yaml >SHA256SUMS)
tar -C "$work" --owner=0 --group=0 -czf "$output/$name.tar.gz" "$name"
echo "$output/$name.tar.gz"
