#!/bin/bash
# Flags, or `mongod` and flags, start the server. Any other command is run as it is.
set -euo pipefail

case ${1:--} in
    -*) ;;
    mongod) shift ;;
    *) exec "$@" ;;
esac

# Under this name, `pgrep mongod` finds it.
server=(env MONGOEMU_IMAGE=entrypoint /opt/mongoemu/bin/mongod "$@")
if [ "$(id -u)" != 0 ]; then
    exec "${server[@]}"
fi
# A new volume belongs to root, and so does the output, which scripts may open by name.
find /data/db /data/configdb /bitnami ! -user mongodb -exec chown --no-dereference mongodb {} + || :
for output in /proc/$$/fd/{1,2}; do
    if [ -p "$output" ]; then chown mongodb "$output" || :; fi
done
exec setpriv --reuid mongodb --regid mongodb --init-groups "${server[@]}"
