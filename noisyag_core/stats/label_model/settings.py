"""Every number of the label model that is set by hand.

`benchmarks/constants.py` measures what each one is worth. The other numbers in this package are
grids from which a value is fitted, or bounds on time and memory.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """The label model's settings. Each part's file has the equations in which they stand.

    Attributes:
        floor: ε, which is added to a probability before its log is taken.
        profile_drop: A slip rate is not ruled out while its log-likelihood is this near the best.
            It is half of χ²(1) at 99.9%, since a rate that gets in by chance rewrites many labels.
        least_gain: Features are read only if they add this much to the labels' log-likelihood.
        fewest_in_class: A class is too rare to learn if it has fewer labels than this, and under
            a third as many as a typical item's class.
        safe_share: λ, the probability that the safe vote gets where Dawid-Skene disputes it.
        least_cosine: The prior needs every centroid to stay this near to where it started.
        least_kept: It needs every class to keep this share of its items.
        least_moved, most_moved: It also needs this much of the classes' shares to move. Clusters
            drift by less on right labels, and by more where they are not the classes.
        assumed_rate: The least rate of wrong labels that a ranking assumes.
        most_odds: Stated class shares are set aside if they overturn labels that the features
            mostly back at odds above this.
        frequency_scale: The scale of the term by which checks may correct the labels' own shares.
        class_amplitude: a, the height of the kernel that spreads the checks' classes.
        mistake_weight: The weight of the model's mistakes on similar checks, before it is fitted.
        prior_strength: s, which holds the weights near their values before any check.
        few_checks: m, below which the weights are held much more firmly.
    """

    floor: float = 0.01

    # The base model.
    profile_drop: float = 5.41
    least_gain: float = 8.0
    fewest_in_class: int = 10
    safe_share: float = 0.9

    # The centroid prior, and stated class shares.
    least_cosine: float = 0.8
    least_kept: float = 0.5
    least_moved: float = 0.06
    most_moved: float = 0.15
    assumed_rate: float = 0.2
    most_odds: float = 3.0

    # The calibration on checks.
    frequency_scale: float = 3.0
    class_amplitude: float = 4.0
    mistake_weight: float = 4.0
    prior_strength: float = 2.0
    few_checks: int = 20


DEFAULTS = Settings()
