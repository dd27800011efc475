"""The Streamlit app: its shell, widgets, figures and tables."""
