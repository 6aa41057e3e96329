package meter

import "fmt"

const taxPercent = 5

// A Bill is what one period costs, in cents.
type Bill struct {
	Period Period
	Energy int
	Fees   int
	Tax    int
}

// NewBill prices a period. Tax is rounded to the nearest cent.
func NewBill(p Period, t Tariff) Bill {
	b := Bill{Period: p, Energy: t.EnergyCost(p.Used()), Fees: p.Days() * t.DailyFee}
	b.Tax = ((b.Energy+b.Fees)*taxPercent + 50) / 100
	return b
}

// Total returns the amount to pay.
func (b Bill) Total() int {
	return b.Energy + b.Fees + b.Tax
}

// Render lays the bill out for a terminal.
func (b Bill) Render() string {
	text := fmt.Sprintf("%d kWh in %d days\n", b.Period.Used(), b.Period.Days())
	text += row("Energy", b.Energy)
	text += row("Fees", b.Fees)
	text += row("Tax", b.Tax)
	return text + row("Total", b.Total())
}

func row(label string, cents int) string {
	return fmt.Sprintf("%-8s%10s\n", label, FormatCents(cents))
}

// FormatCents writes an amount such as 1205 as "$12.05".
func FormatCents(cents int) string {
	return fmt.Sprintf("$%d.%02d", cents/100, cents%100)
}
