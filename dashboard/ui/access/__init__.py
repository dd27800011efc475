"""Who may look. Streamlit gates only its script, so the gates here are middleware around all of its routes."""
