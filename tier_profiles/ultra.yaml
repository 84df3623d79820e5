description: Three independent xhigh researchers and a merger
versions:
  2027-01-02.0:
    extends: xhigh@2027-01-02.0
    researchers: 3
    merger_share: 0.5
    max_minutes: 150
