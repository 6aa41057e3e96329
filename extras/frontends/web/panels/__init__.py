"""The Audit, Publish and Conversations panels, and the list of background jobs."""

from extras.frontends.web.panels.audit import AuditPanel
from extras.frontends.web.panels.publish import PublishPanel

__all__ = ["AuditPanel", "PublishPanel"]
