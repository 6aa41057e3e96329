# Sourced with $here set to the project's folder: `setup [EXTRA...]` makes .venv and installs what is missing.
python="$here/.venv/bin/python"

setup() {
    if [ ! -x "$python" ]; then
        found=
        for name in python3 python3.14 python3.13 python3.12 python3.11; do
            if "$name" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
                found=$name
                break
            fi
        done
        if [ -z "$found" ]; then
            echo "Tether needs Python 3.11 or newer." >&2
            exit 1
        fi
        echo "Making a virtual environment in $here/.venv." >&2
        if ! "$found" -I -m venv --clear --without-pip "$here/.venv" >&2; then
            rm -f "$python"
            echo "That failed. Use a clone that you can write to, or install Tether with pip." >&2
            exit 1
        fi
    fi
    # A copy of pyproject.toml marks a finished install, so a changed dependency is noticed. So is an upgraded Python.
    interpreter=$(readlink -f "$python")
    stamp="$here/.venv/installed-$#-${interpreter##*/}"
    if ! cmp -s "$here/pyproject.toml" "$stamp"; then
        "$python" -I "$here/support/setup/install.py" "$@" || exit
        cp "$here/pyproject.toml" "$stamp"
    fi
}
