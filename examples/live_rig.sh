#!/bin/sh
# Tracks a reactor without any Python, on four trials a day, while the purity of its feed swings.
# Here awk plays the rig; put your own program in `measure`.
# Run it in an empty folder: sh live_rig.sh [DAYS]
set -eu
days=${1:-8}

# Fills in the empty result columns. A purer feed wants a cooler reactor.
measure() {
    LC_ALL=C awk -F, -v OFS=, '
        NR == 1 { print; next }
        {
            feed = $2; temperature = $3; purity = $4
            best = 200 - 2 * (purity - 90)
            profit = purity / 5 * sqrt(feed) - feed - (temperature - best) ^ 2 / 50
            pressure = feed / 20 + temperature / 50
            print $1, feed, temperature, purity, profit, pressure
        }'
}

driftopt live new reactor.state --variable feed=10:100 --variable temperature=150:250 \
    --context purity --maximize profit --limit "pressure<=7" \
    --budget 4 --start feed=40 --start temperature=190

day=1
while [ "$day" -le "$days" ]; do
    purity=$((84 + day * 5 % 13)) # today's lab result
    driftopt live ask reactor.state --at purity=$purity --rows 4 | measure > results.csv
    driftopt live tell reactor.state results.csv
    day=$((day + 1))
done

driftopt live status reactor.state
driftopt live front reactor.state --out front.csv # the best that was measured today
driftopt live predict reactor.state --at purity=95 --out tomorrow.csv # for a feed not yet met
cat tomorrow.csv
