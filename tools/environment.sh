# Sourced by the scripts beside it. `prepare EXTRA` makes .venv, with schedc and that extra in it.

prepare() {
    cd "$(dirname "${BASH_SOURCE[0]}")/.."
    [ -x .venv/bin/python ] || "${PYTHON:-python3}" -m venv .venv
    export PATH="$PWD/.venv/bin:$PATH"
    local stamp=".venv/installed${1:+-$1}"
    if ! cmp -s setup.cfg "$stamp"; then
        python -m pip install --quiet --disable-pip-version-check --editable ".${1:+[$1]}"
        cp setup.cfg "$stamp"
    fi
    python -m compileall -q src  # an editable install has no bytecode, and may not write its own
}
