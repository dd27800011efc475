"""Who may look, and at what. Streamlit gates only its script, so the guards here stand before all of its routes."""
