#!/bin/sh
# Tracks a reactor without any Python. Here awk plays the rig; put your own program in `measure`.
# Run it in an empty folder: sh live_rig.sh [ROUNDS]
set -eu
rounds=${1:-20}

# Fills in the empty result columns. The best temperature is the first argument.
measure() {
    LC_ALL=C awk -F, -v OFS=, -v best="$1" '
        NR == 1 { print; next }
        {
            feed = $2; temperature = $3
            cost = feed + temperature / 10
            output = 10 * sqrt(feed) - (temperature - best) ^ 2 / 20
            pressure = feed / 20 + temperature / 100
            print $1, feed, temperature, cost, output, pressure
        }'
}

driftopt live new reactor.state --population 12 \
    --variable feed=10:100 --variable temperature=150:250 \
    --minimize cost --maximize output --limit "pressure<=6"

round=1
while [ "$round" -le "$rounds" ]; do
    # After round 8 the catalyst ages. Nobody announces that: the tracker has to notice.
    if [ "$round" -le 8 ]; then best=180; else best=220; fi
    driftopt live ask reactor.state | measure "$best" > results.csv
    driftopt live tell reactor.state results.csv
    round=$((round + 1))
done

driftopt live status reactor.state
driftopt live front reactor.state --out front.csv
driftopt live pick reactor.state
