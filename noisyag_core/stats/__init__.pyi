from .arrays import add_noise as add_noise
from .arrays import agreement as agreement
from .arrays import audit as audit
from .arrays import consensus as consensus
from .arrays import dependence as dependence
from .arrays import estimate as estimate
from .arrays import suspects as suspects
from .arrays import triggers as triggers
