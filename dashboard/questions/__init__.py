"""What each read command asks, with its parameters declared once.

The command line makes its arguments and options from a Question, and the API its parameters and its OpenAPI document.
"""
