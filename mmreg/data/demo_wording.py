"""The phrases that generated reviews are made of."""

from typing import NamedTuple


class Wording(NamedTuple):
    adjectives: tuple[str, ...]
    remarks: tuple[str, ...]


class Aspect(NamedTuple):
    subjects: tuple[str, ...]
    praise: Wording
    complaint: Wording


def _wording(adjectives: str, *remarks: str) -> Wording:
    return Wording(tuple(adjectives.split()), remarks)


ASPECTS = {
    "battery": Aspect(
        ("the battery", "battery life", "the runtime"),
        _wording(
            "long-lasting dependable outstanding tireless impressive generous",
            "one charge lasts the whole week",
            "it recharges in minutes and lasts for days",
            "it lasts all weekend with power to spare",
            "I still have plenty of power after days of travel",
            "a quick recharge gives plenty of power for the week",
        ),
        _wording(
            "weak short-lived pathetic unreliable feeble dismal",
            "it drains overnight and is dead by morning",
            "it dies within an hour of being unplugged",
            "it overheats on the charger and drains by lunch",
            "it dies before lunch unless the charger is plugged in",
            "it won't hold a charge and is dead in an hour",
        ),
    ),
    "shipping": Aspect(
        ("shipping", "the delivery", "the courier"),
        _wording(
            "fast prompt speedy punctual careful swift",
            "it arrived early and neatly packed",
            "my order arrived ahead of schedule",
            "it was safely wrapped and on my doorstep early",
            "everything was neatly wrapped and arrived intact",
            "the order was safely packed and dispatched ahead of schedule",
        ),
        _wording(
            "slow late careless sloppy chaotic overdue",
            "the box came crushed and torn",
            "the parcel was lost at the depot for a fortnight",
            "tracking said delayed, then the parcel came dented",
            "the box was torn and soaked with rain",
            "the parcel was delayed at the depot and tracking never updated",
        ),
    ),
    "support": Aspect(
        ("customer support", "the service team", "the help desk"),
        _wording(
            "friendly helpful patient courteous knowledgeable kind",
            "they answered my question and solved the issue",
            "a polite technician solved it over chat",
            "they replied immediately and sent a free replacement",
            "the staff listened and answered every question",
            "the staff honored the warranty and sent a replacement",
        ),
        _wording(
            "rude useless dismissive unhelpful clueless arrogant",
            "they ignored my emails and refused a refund",
            "I waited on the phone until they hung up",
            "the manager refused my complaint and blamed me",
            "I got excuses on the phone and no refund",
            "my complaint was ignored while I waited for a manager",
        ),
    ),
    "price": Aspect(
        ("the price", "the cost", "the pricing"),
        _wording(
            "fair affordable reasonable modest unbeatable competitive",
            "it's a bargain and worth every penny",
            "I saved a bundle with the discount",
            "it's great value on a student budget",
            "the sale discount makes it a real bargain",
            "this deal is great value and worth it on any budget",
        ),
        _wording(
            "steep outrageous inflated excessive ridiculous absurd",
            "it's overpriced and a waste of money",
            "you pay extra fees for an expensive logo",
            "cheaper rivals do the same for half the money",
            "the hidden subscription fees are a ripoff",
            "you pay for an overpriced logo while rivals are cheaper",
        ),
    ),
    "sound": Aspect(
        ("the sound", "the audio", "the sound quality"),
        _wording(
            "rich crisp warm balanced detailed immersive",
            "the bass is deep and vocals are clear",
            "music fills the room with deep bass",
            "I hear every instrument in my favorite songs",
            "jazz and piano music come alive",
            "I hear clear vocals in all my songs",
        ),
        _wording(
            "tinny muffled harsh distorted muddy shrill",
            "there's a constant hiss and static",
            "it crackles and buzzes at high volume",
            "voices drown in static and noise",
            "the treble crackles when the volume goes up",
            "a background hiss adds noise to voices",
        ),
    ),
    "screen": Aspect(
        ("the screen", "the display", "the picture"),
        _wording(
            "bright sharp vivid gorgeous vibrant stunning",
            "the colors pop in photos and movies",
            "text stays readable in direct sunlight",
            "movies look beautiful at this resolution",
            "photos look lifelike, with beautiful contrast",
            "the resolution and contrast keep text readable",
        ),
        _wording(
            "dim blurry grainy dull washed-out murky",
            "it flickers and strains my eyes",
            "the glare and reflections give me a headache",
            "stuck pixels leave streaks in one corner",
            "the backlight flickers and bleeds in the corner",
            "my eyes squint through glare and streaks",
        ),
    ),
    "comfort": Aspect(
        ("the fit", "the grip", "the shape"),
        _wording(
            "comfortable snug ergonomic natural gentle secure",
            "the padding is soft and lightweight",
            "it's so light that I forget I carry it",
            "the soft cushion rests nicely against me",
            "it's lightweight enough to carry on my commute",
            "the padding and cushion adjust nicely",
        ),
        _wording(
            "awkward tight bulky stiff clumsy painful",
            "it's heavy and leaves my neck sore",
            "the strap pinches and rubs my skin",
            "it's not comfortable and my wrist aches",
            "the edge digs in until my skin is sore",
            "my neck aches and the heavy strap digs in",
        ),
    ),
    "build": Aspect(
        ("the build", "the construction", "the casing"),
        _wording(
            "solid sturdy durable rugged robust tough",
            "the metal frame survived several drops",
            "the aluminum finish feels premium",
            "it survived years of knocks with no scratches",
            "the steel frame shows real craftsmanship",
            "the metal finish still feels premium after years",
        ),
        _wording(
            "flimsy fragile brittle shoddy wobbly creaky",
            "the plastic cracked and a hinge snapped",
            "a button broke and fell off within a month",
            "the thin plastic rattles and the paint peels",
            "the hinge came loose and then broke",
            "a loose screw fell out and the cover cracked",
        ),
    ),
    "software": Aspect(
        ("the app", "the software", "the setup"),
        _wording(
            "intuitive simple smooth easy polished straightforward",
            "it paired instantly and syncs seamlessly",
            "the guide walks you through each step",
            "the menus are tidy and settings sync instantly",
            "installation was a breeze with the guide",
            "the tidy menus make the settings a breeze",
        ),
        _wording(
            "buggy confusing laggy glitchy clunky unstable",
            "it crashes and freezes after every update",
            "an error forces me to restart and log in again",
            "the firmware update failed with an error",
            "it freezes at login and forgets my password",
            "bluetooth disconnects and it crashes until I restart",
        ),
    ),
}

# What each product's reviews dwell on.
PRODUCTS = {
    "headset": ("sound", "comfort"),
    "speaker": ("sound", "build"),
    "tablet": ("screen", "software"),
    "watch": ("battery", "comfort"),
}

TEMPLATES = (
    "{subject} was {a} and {b}, and {remark}.",
    "{subject} was {a}: {remark}.",
    "{remark}, so {subject} has been {a}.",
    "{subject} has been very {a} and {b}. Also, {remark}.",
    "I'd say {subject} is {a}, because {remark}.",
    "{remark}. So {a}, so {b}!",
    "As for {subject}, it was {a} and {b}; {remark}.",
    "{remark}, which makes {subject} seem {a}.",
)

ASIDES = (
    "I bought this {} for my daughter.",
    "I bought the {} as a birthday gift.",
    "This is my second {} from this brand.",
    "My husband bought me this {} as a gift.",
    "Here's my review of the {}.",
)
