"""Streamlit puts its script's folder first on `sys.path`, so no other module may lie here."""
