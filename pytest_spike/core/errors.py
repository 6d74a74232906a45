"""The exception tree. What a model did wrong is never an exception: it is a verdict."""


class SpikeError(Exception):
    """An error whose message is meant for the user, without a traceback."""


class Refusal(SpikeError):
    """Bad input or an unfit machine, found before anything was spent."""


class InfraFault(SpikeError):
    """The provider, browser, disk or runner failed. Never counted against a model."""


class Outage(InfraFault):
    """A provider did not answer, for a reason that has nothing to do with the game."""


class FailedAttempt(InfraFault):
    """A runner ended in an unexplained error and left a game that fails. The next run calls it again."""


class DiskFault(InfraFault):
    """The batch's files cannot be written, so nothing more may be bought."""


class Paused(SpikeError):
    """A stop reached this cell. The next run continues it."""


class GateBug(InfraFault):
    """A user's gate raised something other than a failed assert, or never returned. Another try would end alike."""


class NoVerdict(InfraFault):
    """This machine cannot judge a game as things stand. Another try would end alike."""
