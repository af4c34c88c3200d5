# shellcheck shell=bash
# What the checks that reboot a guest have in common. They run in this folder.

vm() {
  ../test-fixtures/guest/node-vm "$1" --name "$name" "${@:2}"
}

guest() {
  vm exec "$1" </dev/null
}

# start_guest [NAME]: with a name it uses that running guest, and leaves it running.
start_guest() {
  name=${1:-${0##*/}-$$}
  if (($# == 0)); then
    trap 'vm stop' EXIT
    vm start
  fi
}

await() {
  local deadline=$((SECONDS + 600))
  until guest "$1" >/dev/null 2>&1; do
    if ((SECONDS > deadline)); then
      guest "journalctl -u cglet -u kubelet -n 50" >&2
      echo "${0##*/}: still not so: $1" >&2
      exit 1
    fi
    sleep 10 # each login takes seconds of the guest's time
  done
}

# install_package [SETTING]...: the settings are for the unit.
install_package() {
  tar -cf - -C target cglet_"$(dpkg-deb -f target/cglet_*_all.deb Version)"_all.deb | vm send /root/package
  guest "set -e; mkdir -p /etc/systemd/system/cglet.service.d
    printf '%s\n' '[Service]' ${*@Q} >/etc/systemd/system/cglet.service.d/check.conf; dpkg -i /root/package/*.deb"
}

reboot_guest() {
  local boot
  boot=$(guest 'cat /proc/sys/kernel/random/boot_id')
  guest "systemctl reboot --no-block" || true
  await "! grep $boot /proc/sys/kernel/random/boot_id"
}
