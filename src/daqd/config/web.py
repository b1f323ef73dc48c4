"""Settings of the live page and the metrics."""

from daqd.config.section import Section


class WebSettings(Section):
    pass
