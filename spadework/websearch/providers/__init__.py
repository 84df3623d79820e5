"""One module for each provider. Every `Provider` subclass in this folder is found without being listed."""
