"""Where samples come from: the sources, the reader and the ring buffer.

- `source`: the `Source` protocol.
- `ni`, `simulated`, `replay`: the three sources.
- `reader`, `ring`, `cutter`: the path from a source's blocks to snapshots.
- `ni_driver`, `ni_process`, `ni_link`, `ni_errors`: the NI-DAQmx tasks, the slow channels, the gRPC
  connection and the error codes.
- `ni_thermocouples`: when to ask a module for open thermocouples.
- `ni_survey`, `devices`: the devices that the driver can reach.
- `clock`: time stamps from the count of samples.
- `lines`: the digital lines of the trip.
- `lock`: one process at a time on a rig.
- `working_folder`: a precaution for importing nidaqmx.
"""
