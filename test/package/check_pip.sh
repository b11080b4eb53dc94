#!/usr/bin/env bash
# check_pip.sh WHEEL|git+URL: installs it into a new environment outside the checkout, and uses it there.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
python -m venv "$scratch/environment"
"$scratch/environment/bin/pip" install --quiet "$1" matplotlib
cd "$scratch"
run() { env -i "HOME=$scratch" "PATH=$scratch/environment/bin:/usr/bin:/bin" "$@"; }

run driftlane demo
test -s demo/report.html
run driftlane reco demo/tpc.raw --conditions demo/tpc.h5 --until tracks -o tracks.h5
run python -c '
import driftlane as dl
file = dl.read("tracks.h5")
assert (dl.tpc.Tracker()(file["clusters"], dl.tpc.read_conditions("tracks.h5")).q_pt == file["tracks"].q_pt).all()
try:
    dl.tpc.Tracker()(file["clusters"], dl.tpc.Conditions(bz_tesla=5))
except dl.SettingError as error:
    assert "5 kilogauss" in str(error)
else:
    raise AssertionError("no error came out of the library")'
if [[ $1 == *.whl ]]; then # It must carry every library but the system's own.
  ! run ldd environment/lib/python*/site-packages/driftlane/*.so | grep '=>' | grep -vE "=> ($scratch|/lib|/usr/lib)" || exit 1
fi
echo "$1 works in a new environment"
