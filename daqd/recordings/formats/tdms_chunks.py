"""Lets npTDMS read part of a huge chunk, such as a defragmented file has.

npTDMS loads a whole chunk to give any part of it and has no option against that. So this reaches into its
index of segments and describes the same bytes as many small ones.
"""

from collections.abc import Iterator
from copy import copy
from typing import Any

from daqd.recordings.contents import spans

LARGEST_CHUNK_BYTES = 32 << 20


def shorten_chunks(file: Any) -> None:
    """Call it on a `TdmsFile` that is open and has not yet been read from."""
    reader = file._reader
    reader._segments = [part for segment in reader._segments for part in _parts(segment)]


def _parts(segment: Any) -> Iterator[Any]:
    channels = [channel for channel in segment.ordered_objects if channel.has_data]
    if (
        segment._get_chunk_size() <= LARGEST_CHUNK_BYTES
        or segment._have_daqmx_objects()
        or segment.final_chunk_lengths_override is not None
        or any(channel.data_type.size is None for channel in channels)
    ):
        yield segment
        return
    runs = [channels] if segment._have_interleaved_data() else [[channel] for channel in channels]
    position = segment.data_position
    for run in runs * segment.num_chunks:
        for span in spans(run[0].number_values, 16):
            part = type(segment)(segment.position, segment.toc_mask, 0, position, False)
            part.num_chunks = 1
            part.ordered_objects = [copy(channel) for channel in run]
            part.object_index = {channel.path: number for number, channel in enumerate(run)}
            for channel in part.ordered_objects:
                channel.number_values = span.stop - span.start
                channel.data_size = channel.number_values * channel.data_type.size
                position += channel.data_size
            part.next_segment_pos = position
            yield part
