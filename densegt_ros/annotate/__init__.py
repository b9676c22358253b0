"""The local web page for clicking room edges."""
