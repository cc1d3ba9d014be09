# Runs init scripts as the official image does: in one strict bash, which sources each `.sh`.
# Usage: bash run_scripts.sh PROGRESS_FILE PORT SCRIPT...
set -Eeuo pipefail
_progress_file=$1
_scripts=("${@:3}")

# Scripts in the wild use these five names of the official entry point.
mongoShell=mongosh
mongo=("$mongoShell" --host 127.0.0.1 --port "$2" --quiet)
rootAuthDatabase=admin
_js_escape() {
    "$MONGOEMU_PYTHON" -c 'import json, sys; print(json.dumps(sys.argv[1]))' "$1"
}
file_env() {
    local file=$1_FILE
    if [ -n "${!file:-}" ]; then
        export "$1=$(<"${!file}")"
    else
        export "$1=${!1:-${2:-}}"
    fi
    unset "$file"
}

set -- mongod
for f in "${_scripts[@]}"; do
    printf %s "$f" >|"$_progress_file"
    echo "mongoemu: running $f"
    case $f in
        *.sh)
            # bash would take a byte order mark or a carriage return for part of a word.
            _saved=$(<"$f")
            _text=${_saved#$'\xef\xbb\xbf'}
            _text=${_text//$'\r\n'/$'\n'}
            _text=${_text//$'\r'/$'\n'}
            if [ "$_text" = "$_saved" ]; then . "$f"; else . /dev/fd/9 9<<<"$_text"; fi
            ;;
        *) "${mongo[@]}" "$MONGO_INITDB_DATABASE" "$f" ;;
    esac
done
