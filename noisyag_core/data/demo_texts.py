"""The phrases from which the demo's simulated news is written. Every name is made up."""

from typing import NamedTuple


class Topic(NamedTuple):
    """Stories of one class. Readers take some topics for the class that they resemble."""

    gold: str
    resembles: str
    lure: float
    subjects: tuple[str, ...]
    actions: tuple[str, ...]
    details: tuple[str, ...]


def _topic(gold: str, resembles: str, lure: float, *phrases: str) -> Topic:
    subjects, actions, details = (tuple(" ".join(p.split()).split(", ")) for p in phrases)
    return Topic(gold, resembles, lure, subjects, actions, details)


TOPICS = (
    _topic(
        "World", "Business", 0.03,
        "The president, The opposition, Parliament, The ruling party, An election court",
        """calls an early election, rejects the vote count, forms a coalition,
        backs a new constitution, delays the referendum""",
        """Voters queued at polling stations, Ministers met through the night,
        Observers questioned the ballot, Protesters filled the capital""",
    ),
    _topic(
        "World", "Sci/Tech", 0.02,
        "Rebel leaders, Peace envoys, Border troops, Army commanders, Foreign diplomats",
        """agree to a ceasefire, resume peace talks, free the hostages,
        pull back from the border, sign a treaty""",
        """Refugees began to return home, Fighting had lasted for months,
        Peacekeepers will watch the truce, The embassy urged calm""",
    ),
    _topic(
        "World", "Sci/Tech", 0.10,
        "Rescue workers, Aid agencies, Coastal villages, Relief convoys, Emergency crews",
        """brace for the typhoon, search the flooded valley, reach earthquake survivors,
        appeal for shelter, flee the volcano""",
        """Thousands of families lost their homes, The government declared an emergency,
        Roads and bridges were washed away, Neighbouring countries sent supplies""",
    ),
    _topic(
        "World", "Business", 0.55,
        "Trade ministers, Summit leaders, Donor nations, Union members, Finance envoys",
        """debate sanctions, clash over tariffs, forgive foreign debt,
        threaten an embargo, call a general strike""",
        """Poorer nations asked for relief, The summit ended without a deal,
        Ambassadors traded accusations, The dispute has strained the alliance""",
    ),
    _topic(
        "Sports", "World", 0.01,
        "The champions, The visitors, League leaders, The home side, The cup holders",
        """win in extra time, lose on penalties, score a late goal,
        reach the final, end their losing streak""",
        """The striker scored twice, Fans packed the stadium,
        The coach praised the defence, The goalkeeper saved the match""",
    ),
    _topic(
        "Sports", "World", 0.03,
        "A teenage sprinter, The top seed, A veteran swimmer, The marathon favourite, A rookie",
        """takes the gold medal, breaks the course record, wins in straight sets,
        withdraws with an injury, claims the title""",
        """The crowd cheered the last lap, It was the best race of the season,
        The tournament ends on Sunday, Training had been hard all winter""",
    ),
    _topic(
        "Sports", "Business", 0.30,
        "The football club, The league, A baseball franchise, The racing team, The team owner",
        """signs a sponsorship deal, pays a record transfer fee, sells the broadcast rights,
        caps player salaries, extends the captain's contract""",
        """Season tickets will cost more, Agents haggled for weeks,
        The squad needs new players, Supporters want a bigger arena""",
    ),
    _topic(
        "Business", "World", 0.04,
        "A large retailer, The insurer, A grocery chain, The carmaker, A budget airline",
        """posts a quarterly profit, cuts its sales forecast, agrees to a merger,
        files for bankruptcy, raises its dividend""",
        """Shares rose in early trading, Analysts had expected less,
        Revenue fell for a third quarter, The chief executive promised savings""",
    ),
    _topic(
        "Business", "World", 0.10,
        "Stocks, Bond yields, Mortgage rates, Bank shares, Consumer prices",
        """climb after the jobs report, slip on inflation fears, hit a yearly high,
        steady before the rate decision, fall for a fifth day""",
        """Investors took their profits, Traders expect more swings,
        Economists see slower growth, The index closed lower""",
    ),
    _topic(
        "Business", "World", 0.68,
        "Oil exporters, Crude producers, Pipeline operators, Gas suppliers, Tanker owners",
        """cut output amid unrest, raise the price of a barrel, halt shipments abroad,
        warn of a winter shortage, reopen a damaged refinery""",
        """Futures jumped overnight, Reserves are running low,
        The cartel meets next month, Fuel costs worry importers""",
    ),
    _topic(
        "Sci/Tech", "World", 0.08,
        "Astronomers, Biologists, Physicists, Space engineers, Fossil hunters",
        """spot a distant planet, decode a genome, test a new laser,
        launch a probe into orbit, describe an unknown species""",
        """The study appeared in a journal, Researchers plan more experiments,
        The telescope gathered data for years, Laboratory results surprised the scientists""",
    ),
    _topic(
        "Sci/Tech", "Business", 0.08,
        "A web browser, The operating system, A search engine, The email program, A video game",
        """gets a security patch, adds faster downloads, blocks a computer virus,
        goes open source, crashes after an update""",
        """Users can install it online, Programmers found the bug,
        The software runs on older laptops, Hackers had probed the servers""",
    ),
    _topic(
        "Sci/Tech", "Business", 0.72,
        "A chip maker, The wireless carrier, A database vendor, The handset brand, A start-up",
        """unveils a cheaper processor, buys a storage rival, targets corporate customers,
        expands its broadband network, licenses its patents""",
        """The product ships in spring, Vendors are fighting for market share,
        Pricing was not announced, Demand for gadgets keeps growing""",
    ),
    _topic(
        "Sci/Tech", "World", 0.62,
        "Climate experts, Health researchers, Wildlife scientists, Privacy groups, Ocean surveys",
        """warn of melting glaciers, track a bird flu strain, urge a ban on whaling,
        criticise internet censorship, link pollution to drought""",
        """Governments were asked to act, The report covers forty countries,
        Emissions keep rising, Campaigners welcomed the findings""",
    ),
)  # fmt: skip

SYLLABLES = (
    "al", "bar", "cor", "dun", "el", "fen", "gal", "hol", "ir", "jor", "kel", "lun",
    "mar", "nor", "os", "pel", "quin", "ros", "sol", "tor", "ul", "ven", "wes", "yar",
)  # fmt: skip
ENDINGS = ("ton", "via", "berg", "mouth", "dale", "port")
TIMES = ("on Monday", "on Tuesday", "on Friday", "this week", "last night", "once again", "today")
ASIDES = (
    "More news is expected soon",
    "Few had seen it coming",
    "Officials declined to comment",
    "It follows weeks of rumours",
    "Reaction was mixed",
)
