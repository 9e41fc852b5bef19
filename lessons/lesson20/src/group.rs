//! A process group and its collectives, as in `torch.distributed`.
//!
//! Every rank runs the same code. Here a rank is a thread with a device of its own, and values
//! travel between the threads as plain numbers. A collective allocates only its result.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use vramlings_engine::prelude::*;
use vramlings_engine::{Context, Function};

/// One rank's handle to the group. Every rank must call the same collectives in the same order,
/// with tensors of the same shape.
#[derive(Clone)]
pub struct Group {
    rank: usize,
    size: usize,
    /// A fake group has none.
    links: Option<Rc<Links>>,
}

/// A channel to each rank and one from each rank, this one included.
struct Links {
    to: Vec<Sender<Message>>,
    from: Vec<Receiver<Message>>,
    values_sent: Cell<usize>,
}

enum Message {
    /// A description of the call, and the values that the sender brought to it.
    Call(String, Values),
    /// The sender's code has ended, in the way that this says.
    Left(String),
}

type Values = Arc<Vec<f32>>;

impl Group {
    /// Which of the ranks this is, from 0 to `size() - 1`.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// How many ranks there are. PyTorch calls it the world size.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Overwrites the tensor with the sum of all the ranks' tensors.
    #[track_caller]
    pub fn all_reduce(&self, tensor: &mut Tensor) -> Result<()> {
        let all = self.exchange("all_reduce", tensor)?;
        fill(tensor, all.map(|all| sum(&all, 0, tensor.numel())))
    }

    /// Overwrites the tensor with that of the rank `source`.
    #[track_caller]
    pub fn broadcast(&self, tensor: &mut Tensor, source: usize) -> Result<()> {
        if source >= self.size {
            let message = format!("a group of {} has no rank {source}", self.size);
            return Err(Error::new(ErrorKind::Invalid, "broadcast", message));
        }
        let all = self.exchange(&format!("broadcast from rank {source}"), tensor)?;
        fill(tensor, all.map(|all| all[source].to_vec()))
    }

    /// Adds all the ranks' tensors up, and gives each rank its shard of the sum as a new tensor.
    /// Rank 0 gets the first rows, rank 1 the next, and so on.
    #[track_caller]
    pub fn reduce_scatter(&self, whole: &Tensor) -> Result<Tensor> {
        let mut shape = whole.shape().to_vec();
        let Some(rows) = shape.first_mut().filter(|rows| rows.is_multiple_of(self.size)) else {
            let (ranks, shape) = (self.size, whole.shape());
            let message = format!("{ranks} ranks cannot share the rows of {shape:?} equally");
            return Err(Error::new(ErrorKind::Shape, "reduce_scatter", message));
        };
        *rows /= self.size;
        let all = self.exchange("reduce_scatter", whole)?;
        let shard = Tensor::empty(&shape, whole.dtype(), whole.device())?;
        fill(&shard, all.map(|all| sum(&all, self.rank * shard.numel(), shard.numel())))?;
        Ok(shard)
    }

    /// A new tensor with the rows of all the ranks' shards, in the order of the ranks. It has a
    /// gradient, which is a [`reduce_scatter`](Self::reduce_scatter), and it saves nothing.
    #[track_caller]
    pub fn all_gather(&self, shard: &Tensor) -> Result<Tensor> {
        let mut shape = shard.shape().to_vec();
        let Some(rows) = shape.first_mut() else {
            let message = "a tensor without dimensions has no rows; give it the shape [1]";
            return Err(Error::new(ErrorKind::Shape, "all_gather", message));
        };
        *rows *= self.size;
        let all = self.exchange("all_gather", shard)?;
        let whole = Tensor::empty(&shape, shard.dtype(), shard.device())?;
        let join = |all: Vec<Values>| all.iter().map(|part| &part[..]).collect::<Vec<_>>().concat();
        fill(&whole, all.map(join))?;
        AllGather { group: self.clone(), whole: Cell::new(Some(whole)) }.apply(&[shard])
    }

    /// Sends the tensor's values to every rank, and waits for theirs.
    #[track_caller]
    fn exchange(&self, collective: &str, tensor: &Tensor) -> Result<Option<Vec<Values>>> {
        let Some(links) = &self.links else { return Ok(None) };
        let call = format!("{collective} with {:?}", tensor.shape());
        let values = Arc::new(tensor.to_vec()?);
        links.values_sent.set(links.values_sent.get() + values.len());
        links.send(|| Message::Call(call.clone(), values.clone()));

        let mut all = Vec::new();
        for (rank, link) in links.from.iter().enumerate() {
            let instead = match link.recv() {
                Ok(Message::Call(theirs, values)) if theirs == call => {
                    all.push(values);
                    continue;
                }
                Ok(Message::Call(theirs, _)) => format!("called {theirs}"),
                Ok(Message::Left(how)) => how,
                Err(_) => "has panicked".into(),
            };
            // Real GPUs would wait for each other until a timeout.
            let message = format!("rank {} called {call}, but rank {rank} {instead}", self.rank);
            return Err(Error::new(ErrorKind::Invalid, "a collective", message));
        }
        Ok(Some(all))
    }
}

/// The graph node of `all_gather`.
struct AllGather {
    group: Group,
    /// It is made before forward, so that an explanation names the line that called `all_gather`.
    whole: Cell<Option<Tensor>>,
}

impl Function for AllGather {
    const NAME: &str = "AllGatherBackward";

    fn forward(&self, _: &mut Context, _: &[Tensor]) -> Result<Tensor> {
        Ok(self.whole.take().expect("forward runs once"))
    }

    fn backward(&self, _: &Context, grad: Tensor) -> Result<Vec<Option<Tensor>>> {
        Ok(vec![Some(self.group.reduce_scatter(&grad)?)])
    }
}

fn sum(all: &[Values], start: usize, count: usize) -> Vec<f32> {
    let mut total = vec![0.0; count];
    for values in all {
        total.iter_mut().zip(&values[start..]).for_each(|(total, value)| *total += value);
    }
    total
}

#[track_caller]
fn fill(tensor: &Tensor, values: Option<Vec<f32>>) -> Result<()> {
    let Some(values) = values else { return Ok(()) };
    tensor.clone().detach().copy_(Tensor::from_slice(&values, tensor.shape(), &Device::cpu())?)
}

// The rest starts a group, which is the work of `torchrun` and `init_process_group` in PyTorch.

impl Group {
    /// Rank 0 of a group whose other ranks do not exist. Its collectives move no values.
    pub fn fake(size: usize) -> Group {
        Group { rank: 0, size, links: None }
    }

    /// Runs `own` as the rank `own_rank` on this thread, and `other` as each of the other ranks.
    /// The others' results are in the order of their ranks, and an error is its message.
    pub fn launch<Own, Other: Send>(
        size: usize,
        own_rank: usize,
        own: impl FnOnce(&Group) -> Own,
        other: impl Fn(&Group) -> Result<Other> + Sync,
    ) -> (Own, Vec<std::result::Result<Other, String>>) {
        let mut all = Links::between(size);
        let (own_links, other) = (all.remove(own_rank), &other);
        let ranks = (0..size).filter(|&rank| rank != own_rank);
        thread::scope(|scope| {
            let start = |(rank, links)| {
                scope.spawn(move || {
                    let group = Group { rank, size, links: Some(Rc::new(links)) };
                    let result = other(&group).map_err(|error| error.message().to_string());
                    group.leave(result.as_ref().err());
                    result
                })
            };
            let threads: Vec<_> = ranks.zip(all).map(start).collect();
            let group = Group { rank: own_rank, size, links: Some(Rc::new(own_links)) };
            let result = own(&group);
            group.leave(None);
            let join = |thread: thread::ScopedJoinHandle<_>| {
                thread.join().unwrap_or_else(|_| Err("it has panicked".into()))
            };
            (result, threads.into_iter().map(join).collect())
        })
    }

    /// How many values this rank has brought to collectives.
    pub fn values_sent(&self) -> usize {
        self.links.as_ref().map_or(0, |links| links.values_sent.get())
    }

    /// Tells the other ranks not to wait for this one.
    fn leave(&self, error: Option<&String>) {
        let how = error.map_or("had finished".into(), |error| format!("had failed: {error}"));
        self.links.iter().for_each(|links| links.send(|| Message::Left(how.clone())));
    }
}

impl Links {
    fn between(size: usize) -> Vec<Links> {
        let empty = |_| Links { to: Vec::new(), from: Vec::new(), values_sent: Cell::new(0) };
        let mut all: Vec<Links> = (0..size).map(empty).collect();
        for source in 0..size {
            for target in 0..size {
                let (sender, receiver) = channel();
                all[source].to.push(sender);
                all[target].from.push(receiver);
            }
        }
        all
    }

    fn send(&self, message: impl Fn() -> Message) {
        for link in &self.to {
            // A rank that has gone is noticed when its own message is due.
            let _ = link.send(message());
        }
    }
}
