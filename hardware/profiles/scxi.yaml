# The rig of the SSA and CHMM paper: three accelerometers on an SCXI-1531, read by a PCI-6023E.
# Copy this file, then fill in the server, the sensitivities and the trip limits. See ../README.md.
rig: scxi
rate_hz: 25600              # The card grants 25,608.19 Hz, and daqd uses that.

channels:
  - {name: ch1, physical: SC1Mod1/ai0, sensitivity_mv_g: 100, range_g: 50}
  - {name: ch2, physical: SC1Mod1/ai1, sensitivity_mv_g: 100, range_g: 50}
  - {name: ch3, physical: SC1Mod1/ai2, sensitivity_mv_g: 100, range_g: 50}

ni:
  server: localhost:31763   # NI gRPC Device Server on the Windows PC, here through an SSH tunnel.
  excitation_ma: 4
  lowpass_hz: 5000          # Higher cutoffs alias at this rate.
  terminal: diff            # rse for sensors that are isolated from the machine.
  settle_s: 10

machine:
  rpm: 3000
  bearing: "6307"

trip:
  rms_g: 8                  # Set both from your own rig's levels, which `daqd check` prints.
  peak_g: 45
  line: Dev1/port0/line7    # The chassis takes lines 0, 1, 2 and 4.
  heartbeat_line: Dev1/port0/line6
