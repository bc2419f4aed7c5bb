from dashboards.accounts.invitations import setup_link

__all__ = ["setup_link"]
