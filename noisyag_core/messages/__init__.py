"""The sentences that several places say, that have a remedy, or that give a verdict.

Each is a typed function, called directly: `messages.labels.noise_unknown(name)`. It returns a
string, or a `Note` where the remedy differs from view to view. Any other sentence stands where it
is raised.
"""

from . import annotators as annotators
from . import audit as audit
from . import compare as compare
from . import dependence as dependence
from . import estimate as estimate
from . import export as export
from . import gain as gain
from . import groups as groups
from . import importing as importing
from . import judges as judges
from . import labels as labels
from . import lesson as lesson
from . import machine as machine
from . import papers as papers
from . import predictions as predictions
from . import ranking as ranking
from . import review as review
from . import runs as runs
from . import speech as speech
from . import storage as storage
from . import suspects as suspects
from . import updates as updates
