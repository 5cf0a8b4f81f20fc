from .arrays import agreement as agreement
from .arrays import consensus as consensus
from .arrays import dependence as dependence
from .arrays import estimate as estimate
from .arrays import suspects as suspects
