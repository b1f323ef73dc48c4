# Three accelerometers on an NI 9234 in slot 1 of a CompactDAQ chassis, with digital outputs in slot 2.
# Copy this file, then fill in the sensitivities and the trip limits. See ../README.md.
rig: cdaq
rate_hz: 25600              # Granted exactly.

channels:
  - {name: ch1, physical: cDAQ1Mod1/ai0, sensitivity_mv_g: 100, range_g: 50}
  - {name: ch2, physical: cDAQ1Mod1/ai1, sensitivity_mv_g: 100, range_g: 50}
  - {name: ch3, physical: cDAQ1Mod1/ai2, sensitivity_mv_g: 100, range_g: 50}

ni:
  server: null              # NI-DAQmx on this machine.
  excitation_ma: 2          # The only current that the module offers.
  lowpass_hz: null          # Its anti-alias filter follows the rate.
  settle_s: 10

machine:
  rpm: 3000
  bearing: "6307"

trip:
  rms_g: 8                  # Set both from your own rig's levels, which `daqd check` prints.
  peak_g: 45
  line: cDAQ1Mod2/port0/line0   # Remove both lines if the chassis has no output module.
  heartbeat_line: cDAQ1Mod2/port0/line1
