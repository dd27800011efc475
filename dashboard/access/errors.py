"""Why somebody is not shown what they asked for. No text here quotes a token."""


class Refusal(Exception):
    """The text is for the person who is refused."""


class NotSignedIn(Refusal):
    """There is no login or token, or it is not accepted."""


class NotAdmitted(Refusal):
    """The provider knows them, and they may see nothing."""


class RightsUnknown(Refusal):
    """The cluster has given no current answer about a tenant, who is therefore shown nothing."""


class ProviderError(Exception):
    """The provider cannot be reached, or what it says cannot be used. The text is for the log."""
