"""Whether new scores lie as a reference's did, judged without labels."""
