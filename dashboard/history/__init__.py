"""What changed, who used what, and saved moments.

`log/` turns successive Reports into records, and `store/` keeps them. Only `store/` speaks SQL, and only `usage` loads
pandas, so a command that uses no history pays for neither.
"""
