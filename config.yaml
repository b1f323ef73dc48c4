# daqd's settings for the bearing life tester of the SSA and CHMM paper: four 6307 bearings on one shaft,
# three accelerometers, an SCXI-1531 conditioner and a PCI-6023E card.
# For another rig, `daqd init` writes a file like this one. docs/reference/settings.md lists every setting.
# `daqd check` tries the settings on the rig. Restart daqd after a change.

rig: life-tester            # in topics and results: daqd/life-tester/...
# state_dir: /srv/daqd      # journal and waveforms. Default: state/ beside this file, or /var/lib/daqd

rate_hz: 25600              # the sample rate to ask for. The PCI-6023E grants 25608.19, which daqd then uses

channels:
  - name: ch1
    physical: SC1Mod1/ai0   # as NI MAX names it
    location: housing, position 1
    sensitivity_mv_g: 100   # mV/g: enter the figure from each sensor's calibration sheet
    range_g: 50             # g: where the input clips
  - name: ch2
    physical: SC1Mod1/ai1
    location: housing, position 2
    sensitivity_mv_g: 100
    range_g: 50
  - name: ch3
    physical: SC1Mod1/ai2
    location: housing, position 3
    sensitivity_mv_g: 100
    range_g: 50

ni:
  server: null              # null: a driver on this machine. SCXI probably needs a Windows PC: rig-pc:31763
  excitation_ma: 4          # mA of IEPE current: 4 on the SCXI-1531, 2 on the NI 9234
  lowpass_hz: 5000          # Hz: the SCXI-1531's filter. null for a device that filters by itself
  settle_s: 10              # seconds not scored after each start, while the sensors' bias dies away

machine:
  rpm: 3000                 # nominal shaft speed, or a list: [1800, 3000]
  bearing: 6307             # a catalogue name, the geometry or the maker's rates: see docs/reference/bearings.md

snapshot:
  interval_s: 60            # seconds between results
  samples: null             # null scores the whole interval. The paper scores its first 20480 samples

baseline:
  snapshots: 300            # steady snapshots to learn from. A provisional baseline warns long before that

# No limit suits every rig. These suit the simulated one (healthy at 0.7 g RMS): set your own.
# The trip is not a certified safety system. See docs/how-to/stop-the-rig.md.
trip:
  rms_g: 4                  # g
  peak_g: 40                # g, below range_g
  line: null                # a digital line that is high while the rig may run, such as Dev1/port0/line7
  heartbeat_line: null      # toggles while samples are checked, such as Dev1/port0/line6

archive:
  budget_gb: 20             # GB for waveforms. Old routine ones are thinned first

mqtt:
  host: localhost           # null turns MQTT off
  # port: 1883              # 8883 with TLS
  # tls: true
  # username: daqd
  # password_file: mqtt-password

notify:
  urls_file: null           # email, ntfy, Slack, Teams or a webhook, one URL a line: see docs/how-to/get-notified.md
  summary_hour: null        # 0 to 23: a daily message that shows that daqd is alive

web:
  host: 127.0.0.1           # the live page and /metrics. 0.0.0.0 opens them to the network
  port: 8470
