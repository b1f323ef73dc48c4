from .api.recorded import read as read
from .api.recorded import replay as replay
from .api.scored_run import ScoredRun as ScoredRun
from .api.simulated import simulate as simulate
from .api.stored import open_run as open_run
from .bearings import Bearing as Bearing
from .diagnosis.envelope_spectrum import EnvelopeSpectrum as EnvelopeSpectrum
from .diagnosis.envelope_spectrum import envelope_spectrum as envelope_spectrum
from .diagnosis.finding import Finding as Finding
from .diagnosis.finding import diagnose as diagnose
from .dsp.multidomain import multidomain_features as multidomain_features
from .dsp.ssa import component_correlation as component_correlation
from .dsp.ssa import reconstruct as reconstruct
from .dsp.ssa import singular_spectrum as singular_spectrum
from .errors import DaqdError as DaqdError
from .models.chmm import CHMM as CHMM
from .models.classifier import Verdict as Verdict
from .models.trained import Model as Model
from .models.weibull import Weibull as Weibull
from .models.weibull import fit_weibull as fit_weibull
from .recordings.reader import Recording as Recording
from .training.evaluation import evaluate as evaluate
from .training.modelfile import load_model as load_model
from .training.modelfile import save_model as save_model
from .training.record import Record as Record
from .training.train import train as train

__version__: str
