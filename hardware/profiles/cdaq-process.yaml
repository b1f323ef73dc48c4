# A CompactDAQ chassis with every kind of channel: an NI 9234 in slot 1, digital outputs in slot 2, and an
# NI 9213, 9217, 9237 and 9215 in slots 4 to 7. Remove what your rig lacks. See ../../docs/how-to/add-process-channels.md.
rig: cdaq
rate_hz: 25600

channels:
  - {name: test, physical: cDAQ1Mod1/ai0, sensitivity_mv_g: 100, range_g: 50, bearing: "6307"}
  - {name: support, physical: cDAQ1Mod1/ai1, sensitivity_mv_g: 100, range_g: 50, bearing: "6205"}
  - {name: tach, kind: tacho, physical: cDAQ1Mod1/ai3, pulses: 4}   # Divide 24 V pulses down to under 5 V.
  - {name: ring, kind: temperature, physical: cDAQ1Mod4/ai0, sensor: K}
  - {name: oil, kind: temperature, physical: cDAQ1Mod5/ai0, sensor: pt100, wires: 4, trip: {max: 80}}
  - {name: force, kind: load, physical: cDAQ1Mod6/ai0, sensor: bridge, scale: 10, unit: kN}   # 20 kN at 2 mV/V
  - {name: pressure, kind: voltage, physical: cDAQ1Mod7/ai0, range_v: 10, scale: 1.6, unit: bar}

ni:
  server: null
  excitation_ma: 2
  lowpass_hz: null
  settle_s: 10

machine:
  rpm: [3000, 1800]
  load: [4, 8]

trip:
  rms_g: 8                  # Set every limit for your own rig.
  peak_g: 45
  temperature_c: 110
  line: cDAQ1Mod2/port0/line0
  heartbeat_line: cDAQ1Mod2/port0/line1
