package meter

// A Tariff is a supplier's price list, in cents.
type Tariff struct {
	DailyFee  int // charged for each day, whatever is used
	Allowance int // how many kWh of a bill are sold at LowRate
	LowRate   int // per kWh within the allowance
	HighRate  int // per kWh beyond it
}

// Standard is the tariff that most households are on.
var Standard = Tariff{DailyFee: 40, Allowance: 200, LowRate: 25, HighRate: 32}

// EnergyCost returns the price of kwh, without the daily fee.
func (t Tariff) EnergyCost(kwh int) int {
	if kwh <= t.Allowance {
		return kwh * t.LowRate
	}
	return t.Allowance*t.LowRate + (kwh-t.Allowance)*t.HighRate
}
