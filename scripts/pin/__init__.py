"""Records a release for the tests in tests/integration/released. Run it with scripts/pin-release."""
