package meter

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func day(month time.Month, d int) time.Time {
	return time.Date(2024, month, d, 0, 0, 0, 0, time.UTC)
}

func sample(t *testing.T) *ReadingLog {
	t.Helper()
	log, err := Load(strings.NewReader("2024-01-31,1300,E\n\n2024-01-01, 1000\n2024-01-11,1150\n"))
	if err != nil {
		t.Fatal(err)
	}
	return log
}

func TestSaveWritesOldestFirst(t *testing.T) {
	var out strings.Builder
	if err := sample(t).Save(&out); err != nil {
		t.Fatal(err)
	}
	if want := "2024-01-01,1000\n2024-01-11,1150\n2024-01-31,1300,E\n"; out.String() != want {
		t.Errorf("saved %q, want %q", out.String(), want)
	}
}

func TestAddRejectsBadReadings(t *testing.T) {
	for reading, want := range map[Reading]error{
		{Date: day(1, 11), KWh: 1150}: ErrDuplicate,
		{Date: day(1, 20), KWh: 1100}: ErrBackwards,
		{Date: day(1, 20), KWh: 1400}: ErrBackwards,
	} {
		if err := sample(t).Add(reading); !errors.Is(err, want) {
			t.Errorf("Add(%v) = %v, want %v", reading, err, want)
		}
	}
}

func TestPeriods(t *testing.T) {
	periods := sample(t).Periods()
	if len(periods) != 2 {
		t.Fatalf("got %d periods, want 2", len(periods))
	}
	if got := periods[1].DailyAverage(); got != 7.5 {
		t.Errorf("DailyAverage() = %v, want 7.5", got)
	}
}

func TestForecast(t *testing.T) {
	got, err := sample(t).Forecast(day(2, 5))
	if err != nil || got.KWh != 1350 {
		t.Errorf("Forecast() = %v, %v, want 1350 kWh", got, err)
	}
}
