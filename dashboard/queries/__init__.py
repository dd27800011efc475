"""Every answer that a command, a page or a route gives, as plain data.

A query is a function `query(report, scope, ...)`. It takes names or refs and returns Structs that hold no live job.
"""
